package image

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"gdrstack/pipeline/internal/base/buildinfo"
	"gdrstack/pipeline/internal/input/bootable"
	"gdrstack/pipeline/internal/pkgfmt"
	"gdrstack/pipeline/internal/pkgfmt/sbom"
	"gdrstack/pipeline/internal/plan"
	"gdrstack/pipeline/internal/spec/vers"
)

func (b *imageBuild) labels(root *installedRoot) map[string]string {
	const standard, ours = "org.opencontainers.image.", "gdrstack."
	labels := map[string]string{
		standard + "title":       b.stack.Name.Value,
		standard + "description": fmt.Sprintf("The %s image of %s for %s", b.Kind, b.stack.Name.Value, b.Axes),
		standard + "version":     b.Tag(),
		standard + "created":     imageTime.Format(time.RFC3339),
		ours + "version":         buildinfo.Version,
		ours + "kind":            string(b.Kind),
	}
	if maintainer := b.stack.Maintainer.Value; maintainer != "" {
		labels[standard+"authors"] = maintainer
	}
	if _, digest, ok := strings.Cut(root.base.Root.Value, "@"); ok {
		labels[standard+"base.digest"] = digest
	}
	for axis, value := range b.Axes.Map() {
		labels[ours+"axis."+axis] = value
	}
	versions := map[string][]string{}
	for _, job := range plan.Closure(b.Jobs...) {
		if slices.ContainsFunc(b.packages, func(pkg builtPackage) bool { return pkg.Name == job.Package }) {
			versions[job.Recipe.Name] = append(versions[job.Recipe.Name], job.Version)
		}
	}
	for component, list := range versions {
		slices.SortFunc(list, vers.Compare)
		labels[ours+"component."+component] = strings.Join(slices.Compact(list), ",")
	}
	if b.kind.labelsPackages {
		for _, pkg := range b.stackPackagesIn(root) {
			labels[bootable.PackageLabel+pkg.Name] = pkg.SHA256
		}
	}
	return labels
}

// stackPackagesIn returns the image's packages, and the build's others that were installed with them, such as the driver package.
func (b *imageBuild) stackPackagesIn(root *installedRoot) []builtPackage {
	packages := slices.Clone(b.packages)
	for _, installed := range root.packages {
		built := b.built[installed.name]
		i := slices.IndexFunc(built, func(pkg builtPackage) bool { return pkg.fullVersion() == installed.version })
		if i >= 0 && !slices.ContainsFunc(packages, func(pkg builtPackage) bool { return pkg.Name == installed.name }) {
			packages = append(packages, built[i])
		}
	}
	return packages
}

// billOfMaterials lists every package in the image. The stack's own have a sha256, which identifies their SBOMs.
func (b *imageBuild) billOfMaterials(root *installedRoot, digest string) ([]byte, error) {
	format, stack := pkgfmt.Format(b.distro.NativeFormat()), b.stack.Name.Value
	subject := sbom.Subject{
		Name: stack, Version: b.Tag(), Image: true, SHA256: digest, Supplier: b.stack.Maintainer.Value,
		Time: imageTime, ToolVersion: buildinfo.Version,
	}
	own := b.stackPackagesIn(root)
	for _, pkg := range own {
		version := pkg.fullVersion()
		purl := sbom.PURL(format, stack, pkg.Name, version, pkgfmt.ArchName(pkg.Arch, format))
		subject.Dependencies = append(subject.Dependencies, sbom.Input{Name: pkg.Name, Version: version, PURL: purl, SHA256: pkg.SHA256})
	}
	for _, pkg := range root.packages {
		if !slices.ContainsFunc(own, func(ours builtPackage) bool { return ours.Name == pkg.name }) {
			purl := sbom.PURL(format, root.vendor, pkg.name, pkg.version, pkg.arch)
			subject.Dependencies = append(subject.Dependencies, sbom.Input{Name: pkg.name, Version: pkg.version, PURL: purl})
		}
	}
	return sbom.CycloneDX(subject)
}
