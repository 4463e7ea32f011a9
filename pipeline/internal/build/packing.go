package build

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"gdrstack/pipeline/internal/base/digest"
	"gdrstack/pipeline/internal/pkgfmt"
	"gdrstack/pipeline/internal/plan/render"
	"gdrstack/pipeline/internal/report"
	"gdrstack/pipeline/internal/spec"
	"gdrstack/pipeline/internal/spec/yamlfile"
)

const (
	packagesDir = "packages"
	// packedIndex lists the files in a tree of packages.
	packedIndex = "index.json"
)

var buildTime = time.Unix(render.Epoch, 0).UTC()

// A made package is described in full, and not yet written.
type made struct {
	pkgfmt.Package
	Role report.Role
}

// A packed package is a file in the cache.
type packed struct {
	report.Package
	// dir holds it.
	dir string
}

func (p packed) source() string { return filepath.Join(p.dir, path.Base(p.Path)) }

// Formats returns the package formats that a stack wants for a distro. A deb
// needs dpkg's record of the build root, so other distros get their own format in its place.
func Formats(stack *spec.Stack, distro *spec.Distro) []pkgfmt.Format {
	wanted := yamlfile.Values(stack.Formats)
	native := pkgfmt.Format(distro.NativeFormat())
	var formats []pkgfmt.Format
	if len(wanted) == 0 || slices.Contains(wanted, string(pkgfmt.Deb)) {
		formats = append(formats, native)
	}
	if slices.Contains(wanted, string(pkgfmt.RPM)) {
		formats = append(formats, pkgfmt.RPM)
	}
	return slices.Compact(formats)
}

func (b *Build) maintainer() string {
	return cmp.Or(b.plan.Stack.Maintainer.Value, b.plan.Stack.Name.Value+" <root@localhost>")
}

// packageVersion spells a version as rpm accepts it too.
func packageVersion(version string) string { return strings.ReplaceAll(version, "-", ".") }

func packageRelease(counter int, distro *spec.Distro) string {
	return fmt.Sprintf("%d.%s", counter, distro.Name)
}

// basePackage returns what all packages of the job share, but for the release.
func (u *unit) basePackage() pkgfmt.Package {
	job := u.job
	return pkgfmt.Package{
		Name: job.Package, Version: packageVersion(job.Version), Arch: job.Axes[spec.ArchAxis],
		Summary: job.Recipe.Summary, Description: fmt.Sprintf("%s %s, built by gdrstack for %s.", job.Recipe.Summary, job.Version, job.Axes),
		License: strings.Join(u.inputs.Words(job.Recipe.License), " AND "), Homepage: job.Recipe.Homepage, Maintainer: u.maintainer(),
	}
}

func (u *unit) releasedBase() pkgfmt.Package {
	base := u.basePackage()
	base.Release = packageRelease(u.release, u.job.Distro)
	return base
}

func (u *unit) pack(ctx context.Context) error {
	for _, format := range Formats(u.plan.Stack, u.job.Distro) {
		key := u.packedKey(format, u.digest, u.release, u.inputs.Source.Files)
		dir, err := u.makeTree(ctx, key, func(dir string) error {
			u.enter("pack " + string(format))
			packages, err := u.product.packages(format)
			if err != nil {
				return err
			}
			return u.writePackages(ctx, packages, u.job.Distro, format, dir, u)
		})
		if err != nil {
			return err
		}
		packages, err := readPacked(dir)
		if err != nil {
			return err
		}
		u.packages = append(u.packages, packages...)
	}
	return nil
}

// packedKey is the cache key of some package files. Only an rpm is signed itself.
func (b *Build) packedKey(format pkgfmt.Format, inputs ...any) string {
	if format == pkgfmt.RPM {
		inputs = append(inputs, b.opt.Key.Fingerprint())
	}
	return digest.ThisBinary("pack", format, inputs)
}

// writePackages fills a tree of the cache. from is nil for packages that belong to no job.
func (b *Build) writePackages(ctx context.Context, packages []made, distro *spec.Distro, format pkgfmt.Format, dir string, from *unit) error {
	var inputs materials
	if from != nil {
		inputs = from.materials()
	}
	opt := pkgfmt.Options{Format: format, Compression: distro.Compression, Time: buildTime}
	if format == pkgfmt.RPM {
		opt.SignRPM = func(data io.Reader) ([]byte, error) { return b.opt.Key.Detached(data, buildTime) }
	}
	index := []report.Package{}
	for _, pkg := range packages {
		if err := ctx.Err(); err != nil {
			return err
		}
		written, err := pkgfmt.Write(pkg.Package, opt, dir)
		if err == nil && from != nil {
			err = from.product.checkWritten(pkg, written.Path)
		}
		if err == nil {
			err = b.writeSBOM(pkg.Package, format, written, inputs)
		}
		if err != nil {
			return fmt.Errorf("the package %s: %w", pkg.Name, err)
		}
		index = append(index, report.Package{
			Name: pkg.Name, Version: pkg.Version, Release: pkg.Release, Distro: distro.Name, Arch: pkg.Arch, Format: string(format), Role: pkg.Role,
			Path: path.Join(packagesDir, distro.Name, filepath.Base(written.Path)), SHA256: written.SHA256, Size: written.Size,
			SBOM: path.Join(attestDir, distro.Name, filepath.Base(written.Path)+sbomSuffix),
		})
	}
	return writePacked(dir, index)
}

func writePacked(dir string, index []report.Package) error {
	data, err := json.Marshal(index)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, packedIndex), data, 0o644)
}

func readPacked(dir string) ([]packed, error) {
	data, err := readOutput(dir, packedIndex)
	if err != nil {
		return nil, err
	}
	var index []report.Package
	if err := json.Unmarshal(data, &index); err != nil {
		return nil, fmt.Errorf("%s: %w", dir, err)
	}
	packages := make([]packed, len(index))
	for i, pkg := range index {
		if !filepath.IsLocal(pkg.Path) || pkg.SBOM != "" && !filepath.IsLocal(pkg.SBOM) {
			return nil, fmt.Errorf("%s names %s, which is outside the output", dir, pkg.Path)
		}
		packages[i] = packed{pkg, dir}
	}
	return packages, nil
}
