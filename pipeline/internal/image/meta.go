package image

import (
	"slices"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/build/packaging"
	"gdrstack/pipeline/internal/report"
	"gdrstack/pipeline/internal/spec"
)

// findMeta adds the meta package that the image's set names, at the version for its kernel and driver.
func (b *imageBuild) findMeta(builds report.Outputs) error {
	for _, node := range b.plan.Nodes() {
		if node.Axes != b.Axes {
			continue
		}
		for _, output := range builds {
			for _, pkg := range output.Metas {
				if pkg.Name == b.Name && pkg.Version == packaging.Version(node.Version) && pkg.Format == b.distro.NativeFormat() &&
					pkg.Distro == b.Axes[spec.DistroAxis] && pkg.Arch == b.Axes[spec.ArchAxis] {
					b.packages = append(b.packages, builtPackage{pkg, output.Dir})
					return nil
				}
			}
		}
	}
	return diag.Usage("the %s image for %s needs the package %s, which %s does not have", b.Kind, b.Axes, b.Name, builds[0].Dir).
		WithFix("run gdrstack build, or give every shard with --from")
}

// keepMetasAt forgets the other versions of each meta package that has this one. They are for other kernels and drivers.
func (b *imageBuild) keepMetasAt(version string) {
	for name, versions := range b.built {
		if i := slices.IndexFunc(versions, func(pkg builtPackage) bool { return pkg.Role == report.Meta && pkg.Version == version }); i >= 0 {
			b.built[name] = versions[i : i+1]
		}
	}
}
