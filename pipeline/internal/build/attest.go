package build

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/moby/sys/atomicwriter"

	"gdrstack/pipeline/internal/base/archive"
	"gdrstack/pipeline/internal/base/buildinfo"
	"gdrstack/pipeline/internal/base/digest"
	"gdrstack/pipeline/internal/input/fetch"
	"gdrstack/pipeline/internal/input/provision"
	"gdrstack/pipeline/internal/pkgfmt"
	"gdrstack/pipeline/internal/pkgfmt/sbom"
	"gdrstack/pipeline/internal/report"
)

// The record of what went in lies in the repository, so that publishing takes it along.
const (
	attestDir  = RepoDir + "/attest"
	sourcesDir = RepoDir + "/sources"
	sbomSuffix = ".cdx.json"
	builderID  = "urn:gdrstack:build"
)

// materials are what went into a job.
type materials struct{ sources, patches, packages []sbom.Input }

func fileInputs(files []fetch.File) []sbom.Input {
	var inputs []sbom.Input
	for _, file := range files {
		inputs = append(inputs, sbom.Input{Name: file.FileName(), SHA256: file.SHA256, URL: file.URL, Mirror: file.Mirror, Path: file.Path})
	}
	return inputs
}

func (u *unit) materials() materials {
	in := u.inputs
	m := materials{sources: fileInputs(in.Source.Files)}
	if in.Source.Dir != "" {
		m.sources = []sbom.Input{{Name: u.job.Recipe.Name + " source directory", Version: u.job.Version, SHA256: in.Source.Digest}}
	}
	for _, patch := range in.Patches {
		m.patches = append(m.patches, sbom.Input{Name: patch.Name, SHA256: patch.SHA256})
	}
	format, vendor := pkgfmt.Format(u.job.Distro.NativeFormat()), u.job.Distro.Name
	if image, digest, ok := strings.Cut(in.System.Root.Value, "@sha256:"); ok {
		m.packages = append(m.packages, sbom.Input{Name: image, SHA256: digest})
	}
	for _, pinned := range in.System.Root.Bootstrap {
		name, version, _ := strings.Cut(pinned, "=")
		m.packages = append(m.packages, sbom.Input{Name: name, Version: version, PURL: sbom.PURL(format, vendor, name, version, "")})
	}
	for _, layer := range in.System.Layers {
		for _, pkg := range layer.Packages {
			m.packages = append(m.packages, sbom.Input{Name: pkg.Name, Version: pkg.Version, SHA256: pkg.SHA256, PURL: sbom.PURL(format, vendor, pkg.Name, pkg.Version, pkg.Arch)})
		}
	}
	for _, input := range slices.Sorted(maps.Keys(in.Trees)) {
		m.packages = append(m.packages, fileInputs(in.Trees[input].Files)...)
	}
	return m
}

// writeSBOM puts a package's bill of materials beside its file.
func (b *Build) writeSBOM(pkg pkgfmt.Package, format pkgfmt.Format, written pkgfmt.Written, m materials) error {
	subject, err := sbom.ForPackage(pkg, format, written, b.plan.Stack.Name.Value)
	if err != nil {
		return err
	}
	subject.Time, subject.ToolVersion = buildTime, buildinfo.Version
	subject.Sources, subject.Patches, subject.BuildPackages = m.sources, m.patches, m.packages
	text, err := sbom.CycloneDX(subject)
	if err != nil {
		return err
	}
	return os.WriteFile(written.Path+sbomSuffix, text, 0o644)
}

// attest writes each package's bill of materials, the build's provenance, and the sources.
func (b *Build) attest(ctx context.Context, r *report.Report, packages []packed) error {
	record := sbom.Build{Builder: builderID, ToolVersion: buildinfo.Version, Parameters: map[string]string{"stack": r.Stack}}
	for _, pkg := range packages {
		record.Subjects = append(record.Subjects, sbom.File{Path: pkg.Path, SHA256: pkg.SHA256})
		if pkg.SBOM == "" {
			continue
		}
		text, err := readOutput(pkg.dir, path.Base(pkg.SBOM))
		if err == nil {
			err = b.writeIfChanged(pkg.SBOM, text)
		}
		if err != nil {
			return err
		}
	}
	seen := map[sbom.Input]bool{}
	for i, u := range b.units {
		if u.err != nil {
			continue
		}
		record.Parameters[u.job.ID] = u.job.Axes.String()
		m := u.materials()
		for _, input := range slices.Concat(m.sources, m.patches, m.packages, []sbom.Input{{Name: "inputs of " + u.job.ID, SHA256: u.digest}}) {
			if !seen[input] {
				seen[input], record.Inputs = true, append(record.Inputs, input)
			}
		}
		sources, err := u.writeSources(ctx)
		if err != nil {
			return err
		}
		r.Jobs[i].Sources = sources
	}
	if len(record.Subjects) == 0 {
		return nil
	}
	text, err := sbom.Provenance(record)
	if err != nil {
		return err
	}
	// It is named by its content, so that builds that publish to one place keep theirs apart.
	r.Provenance = path.Join(attestDir, "provenance-"+digest.Bytes(text)[:16]+".intoto.json")
	return b.writeIfChanged(r.Provenance, text)
}

// writeSources offers what the GPL asks for: the exact source, the patches and
// the script that built them. It returns the files.
func (u *unit) writeSources(ctx context.Context) (files []string, err error) {
	in := u.inputs
	if in.Source.Digest == "" || in.Prebuilt() || LimitsRedistribution(u.job) {
		return nil, nil
	}
	var list strings.Builder
	offer := func(name string, write func(to string) error) {
		files = append(files, path.Join(sourcesDir, name))
		list.WriteString("../" + name + "\n")
		err = errors.Join(err, u.offer(name, write))
	}
	for _, file := range in.Source.Files {
		offer(file.SHA256[:16]+"-"+path.Base(file.FileName()), func(to string) error {
			blob, err := u.session.Runner.Fetch(ctx, file)
			if err != nil {
				return err
			}
			return place(blob, to, file.SHA256)
		})
	}
	if in.Source.Dir != "" {
		offer(in.Source.Digest[:16]+"-"+u.job.Recipe.Name+".tar", func(to string) error { return tarSource(in.Source, to) })
	}
	own := append([]provision.Patch{{Name: "SOURCES", Data: []byte(list.String())}, {Name: "build.sh", Data: []byte(u.script)}}, in.Patches...)
	for _, file := range own {
		name := path.Join(sourcesDir, u.job.ID+"-"+u.releasedBase().Release, file.Name)
		files, err = append(files, name), errors.Join(err, u.writeIfChanged(name, file.Data))
	}
	return files, err
}

// offer writes a source archive, unless it is there: its name holds its digest.
func (b *Build) offer(name string, write func(to string) error) error {
	to := filepath.Join(b.opt.Out, sourcesDir, name)
	if _, err := os.Stat(to); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(to), 0o755); err != nil {
		return err
	}
	return write(to)
}

func tarSource(source provision.Source, to string) error {
	var tar bytes.Buffer
	if err := archive.WriteTar(&tar, source.Dir, buildTime); err != nil {
		return err
	}
	return atomicwriter.WriteFile(to, tar.Bytes(), 0o644)
}

func (b *Build) writeIfChanged(name string, data []byte) error {
	to := filepath.Join(b.opt.Out, name)
	if old, err := os.ReadFile(to); err == nil && bytes.Equal(old, data) {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(to), 0o755); err != nil {
		return err
	}
	return atomicwriter.WriteFile(to, data, 0o644)
}
