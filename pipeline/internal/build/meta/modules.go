package meta

import (
	"regexp"
	"slices"
	"strings"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/build/packaging"
	"gdrstack/pipeline/internal/pkgfmt"
	"gdrstack/pipeline/internal/pkgfmt/kmod"
	"gdrstack/pipeline/internal/plan"
	"gdrstack/pipeline/internal/plan/render"
	"gdrstack/pipeline/internal/report"
	"gdrstack/pipeline/internal/spec"
	"gdrstack/pipeline/internal/spec/cond"
	"gdrstack/pipeline/internal/spec/vers"
)

// forModules returns the packages that follow kernel updates, and the aliases.
func (l lister) forModules(errs *diag.List) []*Package {
	var metas []*Package
	for _, job := range l.plan.Jobs {
		if job.IsPrebuiltModule() {
			metas = append(metas, l.forSeries(job))
		}
	}
	for _, format := range []pkgfmt.Format{pkgfmt.Deb, pkgfmt.RPM} {
		metas = append(metas, l.aliases(format, errs)...)
	}
	return metas
}

// forSeries returns one version of the package for a kernel series. Each newer kernel gives a higher one.
func (l lister) forSeries(job *plan.Job) *Package {
	series, version := vers.KernelSeries(job.Axes[spec.KernelAxis])
	m := l.newPackage(Series, job.SeriesPackage(), version, job.Recipe.Summary+": for the newest "+series+" kernel", job.Axes, job)
	m.Depends = packaging.Relations(job.Package)
	return m
}

var unitForm = regexp.MustCompile(`^([A-Za-z0-9_-]+)=([A-Za-z0-9_-]+)$`)

func (l lister) aliases(format pkgfmt.Format, errs *diag.List) []*Package {
	var metas []*Package
	companions := map[*Package][]string{}
	for _, job := range l.plan.Jobs {
		if !job.Aliased || !slices.Contains(packaging.Formats(l.plan.Stack, job.Distro), format) {
			continue
		}
		vars := render.WithFormat(string(format), job.Vars)
		for _, alias := range job.Spec.Aliases {
			if alias.When.Holds(vars) {
				m := l.alias(job, alias, vars, errs)
				companions[m] = alias.With.Expand(vars, errs)
				metas = append(metas, m.limitTo(format))
			}
		}
	}
	for m, names := range companions {
		for _, name := range names {
			if slices.ContainsFunc(metas, func(other *Package) bool {
				return other.Name == name && other.Distro == m.Distro && other.Arch == m.Arch
			}) {
				m.Depends = append(m.Depends, pkgfmt.Relation{Name: name})
			}
		}
	}
	return metas
}

func (l lister) alias(job *plan.Job, alias spec.Alias, vars cond.Lookup, errs *diag.List) *Package {
	version := job.Version
	if kernel := job.Axes[spec.KernelAxis]; kernel != "" {
		_, update := vers.KernelSeries(kernel)
		version += "+" + update
	}
	m := l.newPackage(Alias, alias.Name, version, job.Recipe.Summary+": the name that upstream uses", job.Axes, job)
	if driver := job.Axes[spec.DriverAxis]; driver != "" {
		driver = strings.TrimSpace(driver + " " + job.Axes[spec.FlavorAxis])
		if locked := l.hold(alias.Name, job.Axes, driver); locked != driver {
			errs.Add(l.plan.Stack.Pos, "nodes that installed %s have driver %s, and an upgrade would now move them to %s", alias.Name, locked, driver).
				WithFix("keep that driver first in the matrix, or allow the move with gdrstack lock --update aliases")
		}
	}
	m.Role, m.Depends = report.Alias, packaging.Relations(job.Package)
	for _, suffix := range alias.Of {
		m.Depends = append(m.Depends, pkgfmt.Relation{Name: job.Package + "-" + suffix})
	}
	for _, unit := range alias.Units.Texts(vars, errs) {
		if match := unitForm.FindStringSubmatch(unit.Value); match != nil {
			m.Files = append(m.Files, kmod.Unit(match[1], match[2]))
		} else {
			errs.Add(unit.Pos, "%q is not UNIT=module", unit.Value)
		}
	}
	return m
}
