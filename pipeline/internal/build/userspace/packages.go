package userspace

import (
	"path"
	"slices"
	"strings"

	"gdrstack/pipeline/internal/build/layout"
	"gdrstack/pipeline/internal/build/packaging"
	"gdrstack/pipeline/internal/input/provision"
	"gdrstack/pipeline/internal/pkgfmt"
	"gdrstack/pipeline/internal/plan"
	"gdrstack/pipeline/internal/report"
)

// A part is one package of a user-space job, as its recipe describes it.
type part struct {
	layout.Part
	Devel bool
	// NeedsUsed holds <alias> or <alias>/<suffix>.
	NeedsUsed []string
}

func renderParts(in *provision.Inputs) []part {
	var parts []part
	for _, p := range in.Spec.Packages {
		if !p.When.Holds(in.Values) {
			continue
		}
		if p.Suffix == packaging.FullSuffix {
			in.Errs.Add(p.Pos, "the suffix %s belongs to the meta package", packaging.FullSuffix)
		}
		rendered := part{Devel: p.Devel, NeedsUsed: in.Words(p.NeedsUsed), Part: layout.Part{
			Suffix: p.Suffix, Files: in.Words(p.Files), Config: in.Words(p.Config), Needs: slices.Clone(p.Needs), SetUID: p.SetUID,
			Depends: packaging.Relations(in.Packages(p.Depends)...), Recommends: packaging.Relations(in.Packages(p.Recommends)...),
		}}
		if p.Summary != "" {
			rendered.Summary = in.Recipe.Summary + ": " + p.Summary
		}
		if p.Suffix != "" {
			rendered.Needs = append(rendered.Needs, "")
		}
		for _, need := range rendered.NeedsUsed {
			alias, _, _ := strings.Cut(need, "/")
			if !slices.ContainsFunc(in.Uses, func(used plan.Used) bool { return used.Alias == alias }) {
				in.Errs.Add(p.Pos, "needs_used names %s, which this job does not use here", alias).WithFix("put it under when: %s", alias)
			}
		}
		parts = append(parts, rendered)
	}
	return parts
}

// Declared returns the relations that the recipe gives all of its parts.
func (p *packager) Declared() (all pkgfmt.Package) {
	for _, part := range p.parts {
		all.Depends, all.Recommends = append(all.Depends, part.Depends...), append(all.Recommends, part.Recommends...)
	}
	return all
}

// usedPackage returns the package that a needs_used entry means, if that job made it.
func (p *packager) usedPackage(need string) []pkgfmt.Relation {
	alias, suffix, _ := strings.Cut(need, "/")
	for i, used := range p.job.Used {
		if p.job.Uses[i].Alias == alias && slices.Contains(used.Inspection.Parts, suffix) {
			return packaging.Relations(used.PartName(suffix))
		}
	}
	return nil
}

func (p *packager) Packages(format pkgfmt.Format) ([]packaging.Package, error) {
	if len(p.parts) == 0 {
		return nil, nil
	}
	job := p.layoutJob()
	licenses, err := p.job.LicenseFiles(path.Join(p.job.Prefix, "share/licenses"))
	if err != nil {
		return nil, err
	}
	envFiles, err := p.environmentFiles(format)
	if err != nil {
		return nil, err
	}
	job.Base.Files = append(licenses, envFiles...)
	for i, part := range p.parts {
		job.Parts[i].Depends = slices.Clone(part.Depends)
		for _, need := range part.NeedsUsed {
			job.Parts[i].Depends = append(job.Parts[i].Depends, p.usedPackage(need)...)
		}
	}
	packages, err := layout.Packages(job, p.job.FinishedDir, format)
	if err != nil {
		return nil, err
	}

	full := p.job.Base()
	full.Name, full.Summary = job.PackageName(packaging.FullSuffix), full.Summary+": every part but the debug symbols"
	var all []packaging.Package
	for _, pkg := range packages {
		suffix, _ := p.job.SuffixOf(pkg.Name)
		role := p.roleOf(suffix)
		pkg.Depends = p.job.AsBuilt(pkg.Depends)
		if err := p.prepareForLinking(&pkg); err != nil {
			return nil, err
		}
		all = append(all, packaging.Package{Package: pkg, Role: role})
		if role != report.Debug {
			full.Depends = append(full.Depends, pkgfmt.Relation{Name: pkg.Name, Op: "=", Version: pkg.FullVersion()})
		}
	}
	return append(p.succeed(all, format), packaging.Package{Package: full, Role: report.Meta}), nil
}

func (p *packager) roleOf(suffix string) report.Role {
	switch {
	case suffix == layout.DebugSuffix:
		return report.Debug
	case slices.ContainsFunc(p.parts, func(part part) bool { return part.Suffix == suffix && part.Devel }):
		return report.Devel
	}
	return report.Runtime
}
