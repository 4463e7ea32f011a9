package build

import (
	"regexp"
	"slices"
	"strings"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/pkgfmt"
	"gdrstack/pipeline/internal/pkgfmt/kmod"
	"gdrstack/pipeline/internal/plan"
	"gdrstack/pipeline/internal/plan/render"
	"gdrstack/pipeline/internal/report"
	"gdrstack/pipeline/internal/spec"
	"gdrstack/pipeline/internal/spec/cond"
	"gdrstack/pipeline/internal/spec/vers"
)

// moduleMetas returns the packages that follow kernel updates, and the aliases.
func (b *Build) moduleMetas() ([]*meta, error) {
	var metas []*meta
	var errs diag.List
	for _, job := range b.plan.Jobs {
		if job.IsPrebuiltModule() {
			metas = append(metas, b.seriesMeta(job))
		}
	}
	for _, format := range []pkgfmt.Format{pkgfmt.Deb, pkgfmt.RPM} {
		metas = append(metas, b.aliases(format, &errs)...)
	}
	return metas, errs.Err()
}

// SeriesPackage is a prebuilt module's name with the kernel's series in place of its release.
func SeriesPackage(job *plan.Job) string {
	kernel := job.Axes[spec.KernelAxis]
	series, _ := vers.KernelSeries(kernel)
	return strings.Replace(job.Package, "-k"+plan.PackageWord(kernel), "-k"+plan.PackageWord(series), 1)
}

// seriesMeta returns one version of that package. Each newer kernel gives a higher one.
func (b *Build) seriesMeta(job *plan.Job) *meta {
	series, version := vers.KernelSeries(job.Axes[spec.KernelAxis])
	m := b.newMeta(SeriesPackage(job), version, job.Recipe.Summary+": for the newest "+series+" kernel", job.Axes, job)
	m.Depends = relations(job.Package)
	return m
}

var unitForm = regexp.MustCompile(`^([A-Za-z0-9_-]+)=([A-Za-z0-9_-]+)$`)

func (b *Build) aliases(format pkgfmt.Format, errs *diag.List) []*meta {
	var metas []*meta
	companions := map[*meta][]string{}
	for _, job := range b.plan.Jobs {
		if !job.Aliased || !slices.Contains(Formats(b.plan.Stack, job.Distro), format) {
			continue
		}
		vars := render.Layered(cond.Vars{"format": string(format)}, job.Vars)
		for _, alias := range job.Spec.Aliases {
			if alias.When.Holds(vars) {
				m := b.alias(job, alias, vars, errs)
				m.only, companions[m] = format, alias.With.Expand(vars, errs)
				metas = append(metas, m)
			}
		}
	}
	for m, names := range companions {
		for _, name := range names {
			if slices.ContainsFunc(metas, func(other *meta) bool { return other.Name == name && other.target == m.target }) {
				m.Depends = append(m.Depends, pkgfmt.Relation{Name: name})
			}
		}
	}
	return metas
}

func (b *Build) alias(job *plan.Job, alias spec.Alias, vars cond.Lookup, errs *diag.List) *meta {
	version := job.Version
	if kernel := job.Axes[spec.KernelAxis]; kernel != "" {
		_, update := vers.KernelSeries(kernel)
		version += "+" + update
	}
	m := b.newMeta(alias.Name, version, job.Recipe.Summary+": the name that upstream uses", job.Axes, job)
	if driver := job.Axes[spec.DriverAxis]; driver != "" {
		driver = strings.TrimSpace(driver + " " + job.Axes[spec.FlavorAxis])
		if locked := b.session.Pinner.Hold("aliases", alias.Name+" "+plan.Target(job.Axes), driver); locked != driver {
			errs.Add(b.plan.Stack.Pos, "nodes that installed %s have driver %s, and an upgrade would now move them to %s", alias.Name, locked, driver).
				WithFix("keep that driver first in the matrix, or allow the move with gdrstack lock --update aliases")
		}
	}
	m.Role, m.Depends = report.Alias, relations(job.Package)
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
