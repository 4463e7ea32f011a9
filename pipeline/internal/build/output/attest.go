package output

import (
	"bytes"
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"

	"gdrstack/pipeline/internal/base/buildinfo"
	"gdrstack/pipeline/internal/base/digest"
	"gdrstack/pipeline/internal/base/disk"
	"gdrstack/pipeline/internal/build/pack"
	"gdrstack/pipeline/internal/build/packaging"
	"gdrstack/pipeline/internal/pkgfmt/sbom"
	"gdrstack/pipeline/internal/report"
)

const builderID = "urn:gdrstack:build"

// A record is a file in the repository that says what went into the packages. It is yet to be written.
type record struct {
	name  string
	write func(to string) error
}

func textRecord(name string, text []byte) record {
	return record{name, func(to string) error { return writeIfChanged(to, text) }}
}

// attest returns each package's bill of materials, the build's provenance and the sources, and names them in the report.
func (d *Dir) attest(ctx context.Context, r *report.Report, jobs []*packaging.Job, packages []pack.File) (records []record, err error) {
	build := sbom.Build{Builder: builderID, ToolVersion: buildinfo.Version, Parameters: map[string]string{"stack": r.Stack}}
	for _, pkg := range packages {
		build.Subjects = append(build.Subjects, sbom.File{Path: pkg.Path, SHA256: pkg.SHA256})
		if pkg.SBOM == "" {
			continue
		}
		records = append(records, record{pkg.SBOM, func(to string) error {
			text, err := packaging.ReadOutput(pkg.Dir, path.Base(pkg.SBOM))
			if err != nil {
				return err
			}
			return writeIfChanged(to, text)
		}})
	}
	seen, offered := map[sbom.Input]bool{}, map[string]bool{}
	for i, job := range jobs {
		if job.Err != nil {
			continue
		}
		build.Parameters[job.ID] = job.Axes.String()
		m := pack.MaterialsOf(job)
		for _, input := range slices.Concat(m.Sources, m.Patches, m.Packages, []sbom.Input{{Name: "inputs of " + job.ID, SHA256: job.Digest}}) {
			if !seen[input] {
				seen[input], build.Inputs = true, append(build.Inputs, input)
			}
		}
		sources, err := d.sources(ctx, job, offered)
		if err != nil {
			return nil, err
		}
		for _, source := range sources {
			r.Jobs[i].Sources = append(r.Jobs[i].Sources, source.name)
			if !offered[source.name] {
				offered[source.name], records = true, append(records, source)
			}
		}
	}
	if len(build.Subjects) == 0 {
		return records, nil
	}
	text, err := sbom.Provenance(build)
	if err != nil {
		return nil, err
	}
	// It is named by its content, so that builds that publish to one place keep theirs apart.
	r.Provenance = path.Join(pack.AttestDir, "provenance-"+digest.Bytes(text)[:16]+".intoto.json")
	return append(records, textRecord(r.Provenance, text)), nil
}

func writeIfChanged(to string, data []byte) error {
	if old, err := os.ReadFile(to); err == nil && bytes.Equal(old, data) {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(to), 0o755); err != nil {
		return err
	}
	return disk.WriteFile(to, data, 0o644)
}
