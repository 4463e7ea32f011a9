package output

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"gdrstack/pipeline/internal/base/archive"
	"gdrstack/pipeline/internal/base/buildinfo"
	"gdrstack/pipeline/internal/base/digest"
	"gdrstack/pipeline/internal/base/disk"
	"gdrstack/pipeline/internal/build/pack"
	"gdrstack/pipeline/internal/build/packaging"
	"gdrstack/pipeline/internal/input/provision"
	"gdrstack/pipeline/internal/pkgfmt/sbom"
	"gdrstack/pipeline/internal/report"
)

const (
	sourcesDir = RepoDir + "/sources"
	builderID  = "urn:gdrstack:build"
)

// attest writes each package's bill of materials, the build's provenance, and the sources.
func (d Dir) attest(ctx context.Context, r *report.Report, jobs []*packaging.Job, packages []pack.File) error {
	record := sbom.Build{Builder: builderID, ToolVersion: buildinfo.Version, Parameters: map[string]string{"stack": r.Stack}}
	for _, pkg := range packages {
		record.Subjects = append(record.Subjects, sbom.File{Path: pkg.Path, SHA256: pkg.SHA256})
		if pkg.SBOM == "" {
			continue
		}
		text, err := packaging.ReadOutput(pkg.Dir, path.Base(pkg.SBOM))
		if err == nil {
			err = d.writeIfChanged(pkg.SBOM, text)
		}
		if err != nil {
			return err
		}
	}
	seen := map[sbom.Input]bool{}
	for i, job := range jobs {
		if job.Err != nil {
			continue
		}
		record.Parameters[job.ID] = job.Axes.String()
		m := pack.MaterialsOf(job)
		for _, input := range slices.Concat(m.Sources, m.Patches, m.Packages, []sbom.Input{{Name: "inputs of " + job.ID, SHA256: job.Digest}}) {
			if !seen[input] {
				seen[input], record.Inputs = true, append(record.Inputs, input)
			}
		}
		sources, err := d.writeSources(ctx, job)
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
	r.Provenance = path.Join(pack.AttestDir, "provenance-"+digest.Bytes(text)[:16]+".intoto.json")
	return d.writeIfChanged(r.Provenance, text)
}

// writeSources offers what the GPL asks for: the exact source, the patches and
// the script that built them. It returns the files.
func (d Dir) writeSources(ctx context.Context, job *packaging.Job) (files []string, err error) {
	in := job.Inputs
	if in.Source.Digest == "" || in.Prebuilt() || job.LimitsRedistribution() {
		return nil, nil
	}
	var list strings.Builder
	offer := func(name string, write func(to string) error) {
		files = append(files, path.Join(sourcesDir, name))
		list.WriteString("../" + name + "\n")
		err = errors.Join(err, d.offer(name, write))
	}
	for _, file := range in.Source.Files {
		offer(file.SHA256[:16]+"-"+path.Base(file.FileName()), func(to string) error {
			blob, err := d.Session.Runner.Fetch(ctx, file)
			if err != nil {
				return err
			}
			return place(blob, to, file.SHA256)
		})
	}
	if in.Source.Dir != "" {
		offer(in.Source.Digest[:16]+"-"+job.Recipe.Name+".tar", func(to string) error { return tarSource(in.Source, to) })
	}
	own := append([]provision.Patch{{Name: "SOURCES", Data: []byte(list.String())}, {Name: "build.sh", Data: []byte(job.Script)}}, in.Patches...)
	for _, file := range own {
		name := path.Join(sourcesDir, job.ID+"-"+job.Base().Release, file.Name)
		files, err = append(files, name), errors.Join(err, d.writeIfChanged(name, file.Data))
	}
	return files, err
}

// offer writes a source archive, unless it is there: its name holds its digest.
func (d Dir) offer(name string, write func(to string) error) error {
	to := filepath.Join(d.Path, sourcesDir, name)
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
	if err := archive.WriteTar(&tar, source.Dir, packaging.Time); err != nil {
		return err
	}
	return disk.WriteFile(to, tar.Bytes(), 0o644)
}

func (d Dir) writeIfChanged(name string, data []byte) error {
	to := filepath.Join(d.Path, name)
	if old, err := os.ReadFile(to); err == nil && bytes.Equal(old, data) {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(to), 0o755); err != nil {
		return err
	}
	return disk.WriteFile(to, data, 0o644)
}
