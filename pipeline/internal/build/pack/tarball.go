package pack

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"gdrstack/pipeline/internal/build/envfile"
	"gdrstack/pipeline/internal/build/packaging"
	"gdrstack/pipeline/internal/build/userspace"
	"gdrstack/pipeline/internal/pkgfmt"
	"gdrstack/pipeline/internal/plan"
	"gdrstack/pipeline/internal/report"
	"gdrstack/pipeline/internal/spec"
	"gdrstack/pipeline/internal/spec/yamlfile"
)

// plainArch is the architecture that a tarball's name leaves unsaid.
const plainArch = "amd64"

// Tarballs packs each user space whose jobs the report has. jobOf returns nil for a job that this build leaves out.
func (p Packer) Tarballs(ctx context.Context, planned *plan.Plan, jobOf func(id string) *packaging.Job, r *report.Report, notice func(string)) (all []File, err error) {
	if !slices.Contains(yamlfile.Values(p.Stack.Formats), string(pkgfmt.Tar)) {
		return nil, nil
	}
	for _, set := range planned.UserSpaces() {
		var digests []string
		var here []*packaging.Job
		needed := plan.Closure(set.Jobs...)
		for _, job := range needed {
			if built, _, ok := (report.Outputs{{Report: r}}).Built(job.ID); ok {
				digests = append(digests, fmt.Sprint(built.Digest, built.Release))
			}
			if job := jobOf(job.ID); job != nil {
				here = append(here, job)
			}
		}
		key := p.key(pkgfmt.Tar, set.Name, set.Axes, digests)
		// The jobs that --only leaves out are as an earlier build made them, and so may the tarball be.
		_, cached := p.Results.Tree(key)
		if len(digests) == len(needed) && (cached || len(here) == len(needed)) {
			files, err := readIndex(p.Results.MakeTree(ctx, key, func(dir string) error { return p.writeTarball(set, here, dir) }))
			if err != nil {
				return nil, err
			}
			all = append(all, files...)
		} else if len(here) > 0 && len(here) < len(needed) {
			notice(fmt.Sprintf("no tarball for %s: it needs jobs that this build leaves out; a build of the whole stack writes it", set.Axes))
		}
	}
	return all, nil
}

func (p Packer) writeTarball(set plan.Set, jobs []*packaging.Job, dir string) error {
	distro, arch, root := set.Jobs[0].Distro, set.Axes[spec.ArchAxis], p.Stack.Root()
	record := report.Package{Name: set.Name, Distro: distro.Name, Arch: arch, Format: string(pkgfmt.Tar), Role: report.Bundle}
	var contents, native []pkgfmt.Package
	for _, job := range jobs {
		movable, err := shipped(job, pkgfmt.Tar)
		if err != nil {
			return err
		}
		// Only the distro's own format says what the files need of the system.
		related, err := shipped(job, pkgfmt.Format(distro.NativeFormat()))
		if err != nil {
			return err
		}
		contents, native = append(contents, movable...), append(native, related...)
	}
	for _, pkg := range contents {
		for i := range pkg.Files {
			if err := relocate(&pkg.Files[i], root); err != nil {
				return err
			}
		}
	}
	record.SystemPackages = outsideNeeds(native, func(pkg pkgfmt.Package) []pkgfmt.Relation { return pkg.Depends })
	advised := outsideNeeds(native, func(pkg pkgfmt.Package) []pkgfmt.Relation { return pkg.Recommends })

	env := envfile.Env{Name: set.Name, Summary: "all user space for " + set.Axes.String(), Root: root, Self: path.Join(root, "env.sh"), Relocatable: true}
	active := set.Active()
	for _, job := range jobs {
		if slices.Contains(active, job.Job) {
			userspace.AddEnvironment(job, &env, pkgfmt.Tar)
		}
	}
	if err := env.Validate(); err != nil {
		return err
	}
	contents = append(contents, pkgfmt.Package{Name: set.Name, Files: []pkgfmt.File{
		{Path: env.Self, Content: envfile.Shell(env)},
		{Path: path.Join(root, "README"), Content: p.tarballReadme(set, record.SystemPackages, advised)},
	}})

	file := set.Name + ".tar.gz"
	if arch != plainArch {
		file = set.Name + "-" + arch + ".tar.gz"
	}
	written, err := pkgfmt.WriteTar(contents, root, pkgfmt.Options{Time: packaging.Time}, filepath.Join(dir, file))
	if err != nil {
		return err
	}
	record.Path, record.SHA256, record.Size = path.Join(packagesDir, distro.Name, file), written.SHA256, written.Size
	return writeIndex(dir, []report.Package{record})
}

// shipped returns a job's packages but for the debug symbols.
func shipped(job *packaging.Job, format pkgfmt.Format) ([]pkgfmt.Package, error) {
	all, err := job.Packager.Packages(format)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", job.ID, err)
	}
	var packages []pkgfmt.Package
	for _, pkg := range all {
		if pkg.Role == report.Runtime || pkg.Role == report.Devel {
			packages = append(packages, pkg.Package)
		}
	}
	return packages, nil
}

// symbolVersion matches an rpm's need for one version of a library that it also needs as a whole.
var symbolVersion = regexp.MustCompile(`\([^)]+\)\(`)

// outsideNeeds names, once each, the relations that none of the packages meets.
func outsideNeeds(packages []pkgfmt.Package, relationsOf func(pkgfmt.Package) []pkgfmt.Relation) []string {
	var names []string
	for _, pkg := range packages {
		for _, need := range relationsOf(pkg) {
			ours := slices.ContainsFunc(packages, func(other pkgfmt.Package) bool {
				return other.Name == need.Name || slices.ContainsFunc(other.Provides, func(r pkgfmt.Relation) bool { return r.Name == need.Name })
			})
			if !ours && !symbolVersion.MatchString(need.Name) {
				names = append(names, need.Name)
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// ownDirectory has, by a file's extension, how its language names the directory that the file is in.
var ownDirectory = map[string]string{".pc": "${pcfiledir}", ".cmake": "${CMAKE_CURRENT_LIST_DIR}"}

// relocate makes a pkg-config or CMake file find the root from its own place.
func relocate(file *pkgfmt.File, root string) (err error) {
	here, ok := ownDirectory[path.Ext(file.Path)]
	below, inside := strings.CutPrefix(file.Path, root+"/")
	if !ok || !inside || !file.HasContent() {
		return nil
	}
	text := file.Content
	if file.Source != "" {
		if text, err = os.ReadFile(file.Source); err != nil {
			return err
		}
	}
	up := here + strings.Repeat("/..", strings.Count(below, "/"))
	file.Source, file.Content = "", bytes.ReplaceAll(text, []byte(root+"/"), []byte(up+"/"))
	return nil
}

func (p Packer) tarballReadme(set plan.Set, needed, advised []string) []byte {
	var modules []string
	for _, job := range plan.Closure(set.Jobs...) {
		if job.IsUserSpace() {
			modules = append(modules, job.Modulefile(p.Stack))
		}
	}
	text := fmt.Appendf(nil, "%s, for %s\n\nThis directory works wherever it is, as long as it stays whole.\nTo use all of it:\n  . ./env.sh\n", set.Name, set.Axes)
	for _, section := range []struct {
		title string
		lines []string
	}{
		{`Or, after module use "$PWD/modulefiles", load one of`, modules},
		{"The system must have these packages", needed},
		{"Some of its programs also use these", advised},
	} {
		if len(section.lines) > 0 {
			text = fmt.Appendf(text, "\n%s:\n  %s\n", section.title, strings.Join(section.lines, "\n  "))
		}
	}
	return text
}
