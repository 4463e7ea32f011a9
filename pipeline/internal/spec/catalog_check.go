package spec

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"gdrstack/pipeline/internal/base/diag"
)

// builtinNames are the values that Go code sets. docs/recipes.md explains each.
var builtinNames = strings.Fields(`
	distro distro_format arch arch_machine kernel kernel_el kernel_el_major driver driver_branch flavor
	cuda cuda_major cuda_minor cuda_release ofed ofed_kind ofed_version
	gpu_arch gpu_arch_min gpu_arch_max device_code gcc gcc_major cc cxx
	stack root component kind version version_base version_series
	prefix package origin source_file destdir keep format locked_at`)

// VarName turns a component's or an option's name into the name of a value.
func VarName(name string) string { return strings.ReplaceAll(name, "-", "_") }

// Alias is the name under which a job sees the one that it uses.
func (u Use) Alias() string { return cmp.Or(u.As, VarName(u.Component)) }

// JobKind is the kind of job that is used.
func (u Use) JobKind() string { return cmp.Or(u.Kind, MainKind) }

var validDistroName = regexp.MustCompile(`^[a-z][a-z0-9.]{0,39}$`)

func (c *Catalog) check(errs *diag.List) {
	for _, recipe := range c.Recipes {
		c.checkRecipe(recipe, errs)
	}
	for _, distro := range c.Distros {
		if !validDistroName.MatchString(distro.Name) {
			errs.Add(distro.Pos, "the distro name %q cannot go into a package's release", distro.Name).WithFix("use lower-case letters, digits and dots")
		}
		if distro.Manager == "" || distro.Compression == "" || len(distro.Compilers) == 0 {
			errs.Add(distro.Pos, "the distro %s needs a manager, a compression and compilers", distro.Name).WithFix("give them, or take them from another distro with like")
		}
	}
	for i := range c.Rules {
		c.checkRule(&c.Rules[i], errs)
	}
}

func (c *Catalog) checkRecipe(recipe *Recipe, errs *diag.List) {
	if !validName.MatchString(recipe.Name) {
		errs.Add(recipe.Pos, "the component name %q cannot go into a package name", recipe.Name).WithFix("use lower-case letters, digits and dashes")
	}
	if recipe.Internal && recipe.VersionFrom == "" {
		errs.Add(recipe.Pos, "an internal recipe needs version_from, since no stack gives it a version")
	}
	for _, origin := range recipe.Origins {
		checkSum(origin.SHA256, errs)
	}
	for _, release := range recipe.Versions {
		for _, sum := range release.Value.SHA256 {
			checkSum(sum.Value, errs)
		}
	}
	for i := range recipe.Jobs {
		job := &recipe.Jobs[i]
		if !validName.MatchString(job.Kind) || recipe.Job(job.Kind) != job {
			errs.Add(job.Pos, "the kind %q must be a lower-case word that no other job of %s has", job.Kind, recipe.Name)
		}
		for _, use := range job.Uses {
			if used := c.Recipes[use.Component]; used == nil {
				errs.Add(use.Pos, "unknown component %q", use.Component).Suggest(use.Component, slices.Collect(maps.Keys(c.Recipes)))
			} else if used.Job(use.JobKind()) == nil {
				errs.Add(use.Pos, "%s has no job of kind %q", use.Component, use.JobKind())
			}
		}
		if c.reaches(job, job, map[*JobRecipe]bool{}) {
			errs.Add(job.Pos, "the %s job of %s uses itself, through the jobs that it uses", job.Kind, recipe.Name)
		}
	}
}

func (c *Catalog) reaches(from, goal *JobRecipe, seen map[*JobRecipe]bool) bool {
	for _, use := range from.Uses {
		recipe := c.Recipes[use.Component]
		if recipe == nil {
			continue
		}
		if next := recipe.Job(use.JobKind()); next != nil && !seen[next] {
			seen[next] = true
			if next == goal || c.reaches(next, goal, seen) {
				return true
			}
		}
	}
	return false
}

// IsName reports whether anything in the catalogue sets a value of this name.
func (c *Catalog) IsName(name string) bool { return c.names[name] }

// checkReferences catches a mistyped name, which would make a condition quietly false.
func (c *Catalog) checkReferences(references []Text, errs *diag.List) {
	for _, name := range references {
		if !c.names[name.Value] && len(*errs) < maxErrors {
			errs.Add(name.Pos, "unknown name %q", name.Value).Suggest(name.Value, slices.Collect(maps.Keys(c.names)))
		}
	}
}

func (c *Catalog) valueNames() map[string]bool {
	names := map[string]bool{}
	add := func(prefix string, keys ...string) {
		for _, key := range keys {
			names[prefix+VarName(key)] = true
		}
	}
	add("", builtinNames...)
	for _, distro := range c.Distros {
		add("distro_", distro.Facts.Keys()...)
	}
	for axis, values := range c.Known {
		for _, value := range values {
			add(AxisNames[axis]+"_", value.Value.Keys()...)
		}
	}
	for input, providers := range c.Providers {
		add("", input+"_provider")
		for _, provider := range providers {
			add("", provider.Vars.Keys()...)
		}
	}
	for _, recipe := range c.Recipes {
		add("with_", recipe.Name)
		add("opt_", recipe.Options.Keys()...)
		for _, release := range recipe.Versions {
			add("", release.Value.Vars.Keys()...)
		}
		for _, job := range recipe.Jobs {
			for _, use := range job.Uses {
				add(use.Alias(), "", "_prefix", "_keep", "_package")
			}
		}
	}
	return names
}
