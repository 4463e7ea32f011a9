package modules

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"gdrstack/pipeline/internal/build/packaging"
	"gdrstack/pipeline/internal/pkgfmt"
	"gdrstack/pipeline/internal/plan"
	"gdrstack/pipeline/internal/plan/render"
	"gdrstack/pipeline/internal/spec"
)

// Declared returns the relations that the recipe gives the package.
func (p *packager) Declared() pkgfmt.Package {
	if len(p.shipped.Modules) == 0 {
		return pkgfmt.Package{}
	}
	return p.shipped.Relations
}

// relations returns a package with only its relations set.
func (p *packager) relations(job *render.Job) pkgfmt.Package {
	recipe := job.Spec.Module
	pkg := pkgfmt.Package{
		Depends: parseRelations(job, recipe.Depends), Recommends: parseRelations(job, recipe.Recommends),
		Provides: parseRelations(job, recipe.Provides), Conflicts: parseRelations(job, recipe.Conflicts),
	}
	for _, used := range p.job.Used {
		if other, ok := used.Packager.(*packager); ok {
			pkg.Depends = append(pkg.Depends, other.usersDepend...)
		}
	}
	// A kernel has room for one module of a name, and DKMS takes it in every kernel.
	slot := p.job.Stack.Name.Value + "-" + job.ModuleSlot() + "-for-"
	if job.ForKernel() {
		own := slot + plan.PackageWord(job.Axes[spec.KernelAxis])
		pkg.Depends = slices.Concat(parseRelations(job, spec.Words{{Pos: recipe.Pos, Text: "${image_relation}"}}), packaging.Relations("kmod"), pkg.Depends)
		pkg.Provides = append(pkg.Provides, packaging.Relations(own, slot+"one-kernel")...)
		if p.job.SideBySide {
			// A plain upgrade removes nothing, so another release or version must fit beside this one.
			pkg.Provides = append(pkg.Provides, p.componentInKernel(job.Recipe.Name))
			pkg.Conflicts = append(pkg.Conflicts, p.otherComponents(job)...)
		} else {
			pkg.Conflicts = append(pkg.Conflicts, packaging.Relations(own)...)
		}
	} else {
		pkg.Depends = append(packaging.Relations("dkms", "make", "gcc"), pkg.Depends...)
		pkg.Provides = append(pkg.Provides, packaging.Relations(slot+"every-kernel")...)
		pkg.Conflicts = append(pkg.Conflicts, packaging.Relations(slot+"every-kernel", slot+"one-kernel")...)
	}
	return pkg
}

// otherComponents returns a relation to each other component that puts the same module in the job's kernel.
func (p *packager) otherComponents(job *render.Job) (list []pkgfmt.Relation) {
	for _, name := range job.Catalog.ComponentNames() {
		if name != job.Recipe.Name && slices.ContainsFunc(job.Catalog.Recipes[name].Jobs, func(other spec.JobRecipe) bool {
			return other.Module != nil && other.Module.Exclusive == job.ModuleSlot()
		}) {
			list = append(list, p.componentInKernel(name))
		}
	}
	return list
}

func (p *packager) componentInKernel(component string) pkgfmt.Relation {
	return pkgfmt.Relation{Name: p.job.Stack.Name.Value + "-" + component + "-in-" + plan.PackageWord(p.job.Axes[spec.KernelAxis])}
}

func parseRelations(job *render.Job, words spec.Words) []pkgfmt.Relation {
	return packaging.ParseRelations(words.Texts(job.Values, &job.Errs), &job.Errs)
}

// foundDepends returns what the used jobs learned only as they ran, such as the exact OFED package.
func (p *packager) foundDepends() (list []pkgfmt.Relation, err error) {
	for _, used := range p.job.Used {
		text, err := kept(used, render.DependsFile)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		for line := range strings.Lines(string(text)) {
			relation, err := pkgfmt.ParseRelation(line)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", used.ID, err)
			}
			list = append(list, relation)
		}
	}
	return list, nil
}

// systemPackages names the first choice of each dependency that is not of this stack.
func (p *packager) systemPackages() ([]string, error) {
	found, err := p.foundDepends()
	var names []string
	for _, need := range slices.Concat(p.shipped.Relations.Depends, found) {
		if !p.job.IsOurs(need.Name) {
			names = append(names, need.Name)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names))), err
}
