package spec

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A view is the set of things that have been decided when a key is read. The
// views here mirror what plan/facts.go and plan/render give each key.
type view uint

const (
	// seesCell is for keys that are read before the cell is cut down to the job's axes.
	seesCell view = 1 << iota
	seesStack
	seesVersion
	seesCompiler
	seesUses
	seesInputs
	seesOrigin
	seesFormat
	// seesNode adds the providers of a node's driver and kernel.
	seesNode

	choosingJob = seesCell | seesStack | seesVersion
	planned     = seesStack | seesVersion | seesCompiler | seesUses
	building    = planned | seesInputs | seesOrigin
)

// jobView returns the view of a key of a job.
func jobView(job *JobRecipe, at place) view {
	switch at.keys[0] {
	case "when", "axes":
		return choosingJob
	case "compiler", "uses":
		return choosingJob | seesCompiler
	case "inputs", "linked":
		return planned
	case "aliases", "driver":
		return planned | seesFormat
	case "set", "prepend":
		return building | seesFormat
	case "checks":
		if job.Module != nil {
			return building | seesNode | seesFormat
		}
	case "module":
		if at.under("module", "node_inputs") {
			return planned
		}
		return building | seesNode
	}
	return building
}

// recipeView returns the view of a key outside the jobs.
func recipeView(key string) view {
	switch key {
	case "version_from":
		return seesCell
	case "source_of":
		return choosingJob | seesCompiler
	case "limits_redistribution":
		return planned
	case "origins":
		return planned | seesInputs
	}
	return building
}

// A recipeJob is one job of one recipe.
type recipeJob struct {
	recipe *Recipe
	job    *JobRecipe
}

func jobsOf(recipe *Recipe) []recipeJob {
	jobs := make([]recipeJob, len(recipe.Jobs))
	for i := range recipe.Jobs {
		jobs[i] = recipeJob{recipe, &recipe.Jobs[i]}
	}
	return jobs
}

// visible returns the names that have a value in some cell, for at least one of the jobs.
func (c *Catalog) visible(jobs []recipeJob, sees view) nameSet {
	names := nameSet{}
	var axes AxisSet
	if sees&seesCell != 0 {
		axes = ^axes
	}
	if sees&seesStack != 0 {
		names.add("", stackNames...)
		names.add("with_", c.ComponentNames()...)
		names.add(ProvidersPrefix, slices.Collect(maps.Keys(c.Providers))...)
		if sees&seesCell != 0 {
			names.add("", gpuNames...)
		}
	}
	for _, j := range jobs {
		axes |= c.possibleAxes(j, map[*JobRecipe]bool{})
		c.addJobNames(names, j, sees)
	}
	for axis := range AxisCount {
		if axes.Has(axis) {
			names.addAxis(c, axis)
		}
	}
	return names
}

func (c *Catalog) addJobNames(names nameSet, j recipeJob, sees view) {
	if sees&seesVersion != 0 {
		names.add("", versionNames...)
		names.addSettings(j.recipe)
		if mayList(j.job.Axes, GPUArch) {
			names.add("", append([]string{deviceCodeName}, gpuNames...)...)
		}
	}
	if sees&seesCompiler != 0 {
		names.add("", compilerNames...)
	}
	if sees&seesUses != 0 {
		names.add("", packageNames...)
		for _, use := range j.job.Uses {
			names.add(use.Alias(), "", "_prefix", "_package")
		}
	}
	if sees&seesInputs != 0 {
		names.add("", outputNames...)
		for _, use := range j.job.Uses {
			names.add(use.Alias(), "_keep")
		}
		for input := range c.Providers {
			if mayList(j.job.Inputs, input) {
				names.addInput(c, input)
			}
		}
	}
	if sees&seesOrigin != 0 && !j.job.NoSource {
		names.add("", originNames...)
	}
	if sees&seesFormat != 0 {
		names.add("", FormatName)
	}
	if sees&seesNode != 0 {
		names.addInput(c, NodeDriverInput)
		names.addInput(c, KernelImageInput)
	}
}

// possibleAxes returns the axes that a job depends on in at least one cell.
func (c *Catalog) possibleAxes(j recipeJob, seen map[*JobRecipe]bool) AxisSet {
	axes := TargetAxes
	if seen[j.job] {
		return axes
	}
	seen[j.job] = true
	for axis := range AxisCount {
		if mayList(j.job.Axes, axis.String()) || slices.Contains(j.job.Requires, axis) {
			axes = axes.With(axis)
		}
	}
	for _, name := range j.recipe.VersionFrom.Names() {
		if axis, ok := AxisOf(name); ok {
			axes = axes.With(axis)
		}
	}
	for _, use := range j.job.Uses {
		used := c.Recipes[use.Component]
		axes |= c.possibleAxes(recipeJob{used, used.Job(use.JobKind())}, seen)
	}
	return axes
}

// mayList reports whether a list can hold a word, under any condition.
func mayList(words Words, word string) bool {
	for _, item := range words {
		if string(item.Text) == word || len(item.Text.Names()) > 0 || mayList(item.Then, word) || mayList(item.Else, word) {
			return true
		}
	}
	return false
}

// whyAbsent explains a name that visible lacks.
func (c *Catalog) whyAbsent(name string, jobs []recipeJob, sees view) (why, fix string) {
	switch {
	case name == FormatName:
		return "only set, prepend, aliases and a module's checks are read for each package format", "use distro_format, which is deb or rpm"
	case name == lockedAtName:
		return "only a distro's vaults have it", "remove it"
	case len(jobs) == 0:
		return "it belongs to a job, and this is read for a whole cell", "test an axis, or with_<component>"
	case c.visible(jobs, building|sees&seesCell)[name]:
		return "it is decided only after this key is read", "test what decides it, such as an axis, an option or with_<component>"
	case c.visible(jobs, seesNode)[name]:
		return "it describes a node, which only the keys under module and a module's checks do", "move this under module"
	case slices.Contains(originNames, name):
		return "the job has no source", "remove it, or remove no_source"
	case name == deviceCodeName || slices.Contains(gpuNames, name):
		return "the job does not depend on gpu_arch", "add gpu_arch to the job's axes"
	}
	if component, ok := strings.CutPrefix(name, "with_"); ok && !c.anyRecipeSets(name) {
		return "no stack can list that internal component", fmt.Sprintf("add it to the job's uses, and test %s", component)
	}
	for _, input := range slices.Sorted(maps.Keys(c.Providers)) {
		set := nameSet{}
		if set.addInput(c, input); set[name] {
			return "it comes from the input " + input + ", which the job lacks", "add " + input + " to the job's inputs"
		}
	}
	if axis, ok := AxisOf(name); ok && c.visible(nil, seesCell)[name] {
		return fmt.Sprintf("the job does not depend on the %s axis", axis), fmt.Sprintf("add %s to the job's axes", axis)
	}
	return c.whyOfAnotherRecipe(name, jobs[0].recipe)
}

func (c *Catalog) anyRecipeSets(name string) bool {
	for _, recipe := range c.Recipes {
		if recipe.ownNames()[name] {
			return true
		}
	}
	return false
}

func (c *Catalog) whyOfAnotherRecipe(name string, own *Recipe) (why, fix string) {
	for _, key := range slices.Sorted(maps.Keys(c.Recipes)) {
		recipe, settings := c.Recipes[key], nameSet{}
		if settings.addSettings(recipe); settings[name] && strings.HasPrefix(name, "opt_") {
			return fmt.Sprintf("it is an option of %s, not of %s", key, own.Name), "remove it, or give " + own.Name + " such an option"
		} else if settings[name] {
			return fmt.Sprintf("versions of %s set it, and those of %s do not", key, own.Name), "remove it, or set it in a version's vars"
		}
		for i := range recipe.Jobs {
			for _, use := range recipe.Jobs[i].Uses {
				suffix, found := strings.CutPrefix(name, use.Alias())
				switch {
				case !found || !slices.Contains(useSuffixes, suffix):
				case use.Alias() == VarName(use.Component):
					return "the job does not use " + use.Component, "add " + use.Component + " to the job's uses"
				default:
					return "the job uses nothing as " + use.As, "add a component to the job's uses, with as: " + use.As
				}
			}
		}
	}
	return "nothing sets it for this job", "remove it"
}
