// Package pack writes package files, their SBOMs and tarballs into the cache.
package pack

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"

	"gdrstack/pipeline/internal/base/digest"
	"gdrstack/pipeline/internal/build/meta"
	"gdrstack/pipeline/internal/build/packaging"
	"gdrstack/pipeline/internal/cache"
	"gdrstack/pipeline/internal/pkgfmt"
	"gdrstack/pipeline/internal/pkgfmt/sign"
	"gdrstack/pipeline/internal/report"
	"gdrstack/pipeline/internal/spec"
)

// Where files go in the output directory. SBOMs lie in the repository, so that publishing takes them along.
const (
	packagesDir = "packages"
	// RepoDir holds the repository.
	RepoDir = "repo"
	// AttestDir holds the record of what went in.
	AttestDir = RepoDir + "/attest"
)

// indexFile lists the files in a tree of packages.
const indexFile = "index.json"

// A File is a package in the cache.
type File struct {
	report.Package
	// Dir holds it and its SBOM.
	Dir string
}

// Source returns the file's path in the cache.
func (f File) Source() string { return filepath.Join(f.Dir, path.Base(f.Path)) }

// Records returns the files as a report lists them.
func Records(files []File) (records []report.Package) {
	for _, file := range files {
		records = append(records, file.Package)
	}
	return records
}

// A Packer writes packages that the cache lacks.
type Packer struct {
	Results *cache.Store
	Key     *sign.Key
	Stack   *spec.Stack
}

// Job packs an inspected job in each of the stack's formats, and tells enter of each that the cache lacks.
func (p Packer) Job(ctx context.Context, steps *packaging.Steps, enter func(phase string)) (all []File, err error) {
	job := steps.Job
	for _, format := range packaging.Formats(p.Stack, job.Distro) {
		key := p.key(format, job.Digest, job.Release, job.Stamps[format], job.Inputs.Source.Files)
		files, err := readIndex(steps.OnHost(ctx, key, func(dir string) error {
			enter("pack " + string(format))
			packages, err := job.Packager.Packages(format)
			if err != nil {
				return err
			}
			return p.write(ctx, packages, job.Stamps[format], job.Distro, format, dir, job)
		}))
		if err != nil {
			return nil, err
		}
		all = append(all, files...)
	}
	return all, nil
}

// Meta packs a meta package in each of its formats.
func (p Packer) Meta(ctx context.Context, m *meta.Package) (all []File, err error) {
	for _, format := range m.Formats {
		files, err := readIndex(p.Results.MakeTree(ctx, p.key(format, m.Package, m.Stamps[format], m.Distro.Compression), func(dir string) error {
			return p.write(ctx, []packaging.Package{m.Package}, m.Stamps[format], m.Distro, format, dir, nil)
		}))
		if err != nil {
			return nil, err
		}
		all = append(all, files...)
	}
	return all, nil
}

// key is the cache key of some package files. Only an rpm is signed itself.
func (p Packer) key(format pkgfmt.Format, inputs ...any) string {
	if format == pkgfmt.RPM {
		inputs = append(inputs, p.Key.Fingerprint())
	}
	return digest.ThisBinary("pack", format, inputs)
}

// write fills a tree of the cache. from is nil for packages that belong to no job.
func (p Packer) write(ctx context.Context, packages []packaging.Package, stamp pkgfmt.Stamp, distro *spec.Distro, format pkgfmt.Format, dir string, from *packaging.Job) error {
	var materials Materials
	if from != nil {
		materials = MaterialsOf(from)
	}
	opt := pkgfmt.Options{Format: format, Compression: distro.Compression, Time: packaging.Time}
	if format == pkgfmt.RPM {
		opt.SignRPM = func(data io.Reader) ([]byte, error) { return p.Key.Detached(data, packaging.Time) }
	}
	index := []report.Package{}
	for _, pkg := range packages {
		if err := ctx.Err(); err != nil {
			return err
		}
		pkg.Stamp = stamp
		pkg.Files = pkgfmt.AllFiles(pkg.Package, opt) // for the SBOM
		written, err := pkgfmt.Write(pkg.Package, opt, dir)
		if err == nil && from != nil {
			err = from.Packager.CheckFile(written.Path)
		}
		if err == nil {
			err = p.writeSBOM(pkg.Package, format, written, materials)
		}
		if err != nil {
			return fmt.Errorf("the package %s: %w", pkg.Name, err)
		}
		name := filepath.Base(written.Path)
		index = append(index, report.Package{
			Name: pkg.Name, Version: pkg.Version, Release: pkg.Release, Distro: distro.Name, Arch: pkg.Arch, Format: string(format), Role: pkg.Role,
			Path: path.Join(packagesDir, distro.Name, name), SHA256: written.SHA256, Size: written.Size,
			SBOM: path.Join(AttestDir, distro.Name, name+sbomSuffix),
		})
	}
	return writeIndex(dir, index)
}

func writeIndex(dir string, index []report.Package) error {
	data, err := json.Marshal(index)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, indexFile), data, 0o644)
}

// readIndex lists the packages in a tree that was just asked of the cache.
func readIndex(dir string, err error) ([]File, error) {
	if err != nil {
		return nil, err
	}
	data, err := packaging.ReadOutput(dir, indexFile)
	if err != nil {
		return nil, err
	}
	var index []report.Package
	if err := json.Unmarshal(data, &index); err != nil {
		return nil, fmt.Errorf("%s: %w", dir, err)
	}
	packages := make([]File, len(index))
	for i, pkg := range index {
		if !filepath.IsLocal(pkg.Path) || pkg.SBOM != "" && !filepath.IsLocal(pkg.SBOM) {
			return nil, fmt.Errorf("%s names %s, which is outside the output", dir, pkg.Path)
		}
		packages[i] = File{pkg, dir}
	}
	return packages, nil
}
