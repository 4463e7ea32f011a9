package userspace

import (
	"slices"

	"gdrstack/pipeline/internal/build/packaging"
	"gdrstack/pipeline/internal/pkgfmt"
	"gdrstack/pipeline/internal/report"
)

// succeed lets a job's packages follow any of its other releases, whose files may have lain in other parts.
// Every name has the job's version, so no other version is touched.
func (p *packager) succeed(packages []packaging.Package, format pkgfmt.Format) []packaging.Package {
	var names, gone []string
	for _, suffix := range p.job.EverParts {
		name := p.job.PartName(suffix)
		names = append(names, name)
		// Whether a part has files shows only in a build, so one that has none may have had some in an earlier release.
		if p.job.Release > 1 && !slices.ContainsFunc(packages, func(pkg packaging.Package) bool { return pkg.Name == name }) {
			gone = append(gone, name)
		}
	}
	// The main package is the one that every node has.
	main := max(0, slices.IndexFunc(packages, func(pkg packaging.Package) bool { return pkg.Name == p.job.Package }))
	switch successor := &packages[main]; format {
	case pkgfmt.RPM:
		// rpm moves files within a transaction by itself.
		for _, name := range gone {
			successor.Obsoletes = append(successor.Obsoletes, pkgfmt.Relation{Name: name, Op: "<", Version: successor.FullVersion()})
		}
	case pkgfmt.Deb:
		// With only earlier releases named, dpkg would lose a moved file in a downgrade.
		for i, pkg := range packages {
			others := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return name == pkg.Name })
			packages[i].Replaces = append(pkg.Replaces, packaging.Relations(others...)...)
		}
		for _, name := range gone {
			packages = append(packages, p.emptied(name, successor.Name))
		}
	}
	return packages
}

// emptied returns the deb of a part that has no files now. A plain upgrade removes no
// package, so without it the old one would hold the whole job at its release.
func (p *packager) emptied(name, successor string) packaging.Package {
	pkg := p.job.Base()
	pkg.Name, pkg.Summary = name, pkg.Summary+": an empty part"
	pkg.Description = "This release has no files for this part. The package can be removed."
	pkg.Depends = []pkgfmt.Relation{{Name: successor, Op: ">=", Version: pkg.FullVersion()}}
	return packaging.Package{Package: pkg, Role: report.Empty}
}
