package output

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/base/digest"
	"gdrstack/pipeline/internal/engine"
	"gdrstack/pipeline/internal/input/pkgmgr"
	"gdrstack/pipeline/internal/pkgfmt"
	"gdrstack/pipeline/internal/pkgfmt/sign"
	"gdrstack/pipeline/internal/repo"
	"gdrstack/pipeline/internal/report"
	"gdrstack/pipeline/internal/spec"
)

// OwnRepo returns a build's repository as a container's package manager sees
// it, with every signature check on, and the mount that puts it there.
func OwnRepo(outDir string, d *spec.Distro, arch string, format pkgfmt.Format) (pkgmgr.Repo, engine.Mount, error) {
	const target = "/inputs/repo"
	dir, err := filepath.Abs(filepath.Join(outDir, RepoDir))
	if err != nil {
		return pkgmgr.Repo{}, engine.Mount{}, err
	}
	key, err := os.ReadFile(filepath.Join(dir, sign.PublicFile))
	ours := pkgmgr.Repo{Name: "built", Keys: [][]byte{key}, SignedIndex: true, Ours: true}
	if format == pkgfmt.Deb {
		ours.URL, ours.Suite, ours.Components = "file:"+target, d.Name, []string{"main"}
		return ours, engine.Mount{Source: filepath.Join(dir, "apt"), Target: target}, err
	}
	ours.URL = "file://" + target
	return ours, engine.Mount{Source: filepath.Join(dir, "yum", d.Name, spec.Machines[arch]), Target: target}, err
}

func (d *Dir) repo() *repo.Repo { return repo.InDir(filepath.Join(d.Path, RepoDir)) }

func (d *Dir) writeRepo(ctx context.Context, j *journal, r *report.Report) error {
	var inputs []repo.Input
	for _, pkg := range r.Packages() {
		if pkg.Format != string(pkgfmt.Tar) {
			inputs = append(inputs, repo.Input{Path: filepath.Join(d.Path, pkg.Path), Distro: pkg.Distro, SHA256: pkg.SHA256})
		}
	}
	seen, err := d.recall(j)
	if err != nil {
		return err
	}
	sums := sumsOf(r)
	content := digest.List(append(slices.Sorted(maps.Values(sums)), digest.Bytes(d.Key.Public())))
	opt := repo.Options{Key: d.Key, Name: d.Plan.Stack.Name.Value, Time: seen.date(d.Session.Ledger.Count(), content)}
	for _, job := range d.Plan.Jobs {
		if arch := job.Axes[spec.ArchAxis]; !slices.Contains(opt.Arches, arch) {
			opt.Arches = append(opt.Arches, arch)
		}
	}
	for _, file := range r.Files() {
		if name, inRepo := strings.CutPrefix(file, RepoDir+"/"); inRepo {
			opt.Extras = append(opt.Extras, name)
		}
	}
	damaged, err := d.repo().DropDamaged(ctx)
	if err != nil {
		return err
	}
	for _, name := range damaged {
		d.Session.Notice(fmt.Sprintf("warning: %s was damaged, and is written again", filepath.Join(d.Path, RepoDir, name)))
	}
	change, err := repo.Replace(ctx, filepath.Join(d.Path, RepoDir), inputs, opt)
	for _, warning := range change.Warnings {
		d.Session.Notice("warning: " + warning)
	}
	if err != nil {
		return err
	}
	if warning := seen.changedVersions(sums, d.Session.Ledger.Exists()); warning != "" {
		d.Session.Notice(warning)
	}
	written, err := d.repo().Occupant(context.WithoutCancel(ctx), opt.Name)
	if err != nil {
		return err
	}
	maps.Copy(seen.Sums, sums)
	return d.Results.Put(MemoryRecord, d.memoryKey(), memory{written.Date, content, seen.Sums})
}

// CheckListed catches a repository that an interrupted build or a later command left unlike the report.
func CheckListed(ctx context.Context, output report.Output) error {
	if len(sumsOf(output.Report)) == 0 {
		return nil
	}
	listed, err := repo.InDir(filepath.Join(output.Dir, RepoDir)).List(ctx, "")
	if err != nil {
		return err
	}
	if missing := Unlisted(output.Report, listed); len(missing) > 0 {
		return Refuse(output.Dir, "has packages that its repository lacks", missing).WithFix("run gdrstack build again")
	}
	return nil
}

// Unlisted returns the paths of a build's debs and rpms that are not among a repository's packages.
func Unlisted(r *report.Report, listed []repo.Package) (paths []string) {
	sums := map[string]bool{}
	for _, pkg := range listed {
		sums[pkg.SHA256] = true
	}
	for _, pkg := range r.Packages() {
		if pkg.Role != report.Bundle && !sums[pkg.SHA256] {
			paths = append(paths, pkg.Path)
		}
	}
	return paths
}

// Refuse returns the error for an output that is not what it should be, with the first of some lines that say how.
func Refuse(dir, what string, lines []string) *diag.Error {
	return diag.Usage("the build in %s %s:%s", dir, what, diag.Below(diag.Some(lines, 10)))
}
