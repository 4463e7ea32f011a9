package build

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"gdrstack/pipeline/internal/build/layout"
	"gdrstack/pipeline/internal/input/provision"
	"gdrstack/pipeline/internal/pkgfmt"
	"gdrstack/pipeline/internal/plan"
	"gdrstack/pipeline/internal/plan/render"
	"gdrstack/pipeline/internal/report"
)

// fullSuffix names the meta package that installs all of a job but its debug symbols.
const fullSuffix = "full"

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
		if p.Suffix == fullSuffix {
			in.Errs.Add(p.Pos, "the suffix %s belongs to the meta package", fullSuffix)
		}
		rendered := part{Devel: p.Devel, NeedsUsed: in.Words(p.NeedsUsed), Part: layout.Part{
			Suffix: p.Suffix, Files: in.Words(p.Files), Config: in.Words(p.Config), Needs: slices.Clone(p.Needs),
			Depends: relations(in.Packages(p.Depends)...), Recommends: relations(in.Packages(p.Recommends)...),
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

func relations(names ...string) []pkgfmt.Relation {
	var list []pkgfmt.Relation
	for _, name := range names {
		list = append(list, pkgfmt.Relation{Name: name})
	}
	return list
}

// usedPackage returns the package that a needs_used entry means, if that job made it.
func (p *userSpace) usedPackage(need string) []pkgfmt.Relation {
	alias, suffix, _ := strings.Cut(need, "/")
	for i, used := range p.uses {
		if p.job.Uses[i].Alias == alias && slices.Contains(used.inspected.Parts, suffix) {
			return relations(strings.TrimSuffix(used.job.Package+"-"+suffix, "-"))
		}
	}
	return nil
}

func (p *userSpace) packages(format pkgfmt.Format) ([]made, error) {
	if len(p.parts) == 0 {
		return nil, nil
	}
	job := p.layoutJob()
	licenses, err := p.licenseFiles(path.Join(p.job.Prefix, "share/licenses"))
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
	packages, err := layout.Packages(job, p.finishedDir(), format)
	if err != nil {
		return nil, err
	}

	full := p.releasedBase()
	full.Name, full.Summary = job.PackageName(fullSuffix), full.Summary+": every part but the debug symbols"
	var all []made
	for _, pkg := range packages {
		role := p.roleOf(p.suffixOf(pkg.Name))
		all = append(all, made{pkg, role})
		if role != report.Debug {
			full.Depends = append(full.Depends, pkgfmt.Relation{Name: pkg.Name, Op: "=", Version: pkg.Version + "-" + pkg.Release})
		}
	}
	return append(all, made{full, report.Meta}), nil
}

func (p *userSpace) roleOf(suffix string) report.Role {
	switch {
	case suffix == layout.DebugSuffix:
		return report.Debug
	case slices.ContainsFunc(p.parts, func(part part) bool { return part.Suffix == suffix && part.Devel }):
		return report.Devel
	}
	return report.Runtime
}

// licenseFiles returns the source's licence files, to be installed in dir.
func (u *unit) licenseFiles(dir string) ([]pkgfmt.File, error) {
	from, ok := subdirectory(u.compiledDir, render.LicenseDir)
	if !ok {
		return nil, nil
	}
	entries, err := os.ReadDir(from)
	if err != nil {
		return nil, err
	}
	var files []pkgfmt.File
	for _, entry := range entries {
		if entry.Type().IsRegular() {
			files = append(files, pkgfmt.File{Path: path.Join(dir, entry.Name()), Source: filepath.Join(from, entry.Name())})
		}
	}
	return files, nil
}
