package pack

import (
	"maps"
	"os"
	"slices"
	"strings"

	"gdrstack/pipeline/internal/build/packaging"
	"gdrstack/pipeline/internal/input/fetch"
	"gdrstack/pipeline/internal/pkgfmt"
	"gdrstack/pipeline/internal/pkgfmt/sbom"
)

const sbomSuffix = ".cdx.json"

// Materials are what went into a job.
type Materials struct{ Sources, Patches, Packages []sbom.Input }

func fileInputs(files []fetch.File) []sbom.Input {
	var inputs []sbom.Input
	for _, file := range files {
		inputs = append(inputs, sbom.Input{Name: file.FileName(), SHA256: file.SHA256, URL: file.URL, Mirror: file.Mirror, Path: file.Path})
	}
	return inputs
}

// MaterialsOf lists what went into a job.
func MaterialsOf(job *packaging.Job) Materials {
	in := job.Inputs
	m := Materials{Sources: fileInputs(in.Source.Files)}
	if in.Source.Dir != "" {
		m.Sources = []sbom.Input{{Name: job.Recipe.Name + " source directory", Version: job.Version, SHA256: in.Source.Digest}}
	}
	for _, patch := range in.Patches {
		m.Patches = append(m.Patches, sbom.Input{Name: patch.Name, SHA256: patch.SHA256})
	}
	format, vendor := pkgfmt.Format(job.Distro.NativeFormat()), job.Distro.Name
	if image, digest, ok := strings.Cut(in.System.Root.Value, "@sha256:"); ok {
		m.Packages = append(m.Packages, sbom.Input{Name: image, SHA256: digest})
	}
	for _, pinned := range in.System.Root.Bootstrap {
		name, version, _ := strings.Cut(pinned, "=")
		m.Packages = append(m.Packages, sbom.Input{Name: name, Version: version, PURL: sbom.PURL(format, vendor, name, version, "")})
	}
	for _, layer := range in.System.Layers {
		for _, pkg := range layer.Packages {
			m.Packages = append(m.Packages, sbom.Input{Name: pkg.Name, Version: pkg.Version, SHA256: pkg.SHA256, PURL: sbom.PURL(format, vendor, pkg.Name, pkg.Version, pkg.Arch)})
		}
	}
	for _, input := range slices.Sorted(maps.Keys(in.Trees)) {
		m.Packages = append(m.Packages, fileInputs(in.Trees[input].Files)...)
	}
	return m
}

// writeSBOM puts a package's bill of materials beside its file.
func (p Packer) writeSBOM(pkg pkgfmt.Package, format pkgfmt.Format, written pkgfmt.Written, m Materials) error {
	subject, err := sbom.ForPackage(pkg, format, written, p.Stack.Name.Value)
	if err != nil {
		return err
	}
	// It names no version of gdrstack, since it must stay the same for as long as its package does.
	subject.Time = packaging.Time
	subject.Sources, subject.Patches, subject.BuildPackages = m.Sources, m.Patches, m.Packages
	text, err := sbom.CycloneDX(subject)
	if err != nil {
		return err
	}
	return os.WriteFile(written.Path+sbomSuffix, text, 0o644)
}
