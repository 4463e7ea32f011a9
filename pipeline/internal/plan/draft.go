package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"gdrstack/pipeline/internal/spec"
)

// A draft works out one outcome.
type draft struct {
	*resolver
	wish   *wish
	kind   *spec.JobRecipe
	result *outcome

	// vars sees the whole cell, and notes in result what was read.
	vars  facts
	setup *setup
	axes  spec.AxisSet
}

func newDraft(r *resolver, w *wish, kind *spec.JobRecipe, cell coords) *draft {
	d := &draft{resolver: r, wish: w, kind: kind, result: &outcome{read: spec.TargetAxes | w.follows}, axes: spec.TargetAxes}
	d.setup = r.setupOf(w, kind, w.versionIn(cell))
	d.vars = facts{cell: cell, stack: r.stackFacts, own: d.setup.vars, read: &d.result.read}
	for i := range w.component.Overrides {
		if override := &w.component.Overrides[i]; override.When.Holds(&d.vars) {
			r.applied[override], d.setup = true, d.setup.with(override)
			d.vars.own = d.setup.vars
		}
	}
	return d
}

func (d *draft) block(o obstacle) {
	o.axes |= d.axes | axesRead(o.names)
	o.culprit = cmp.Or(o.culprit, d.wish)
	d.result.read |= o.axes
	if d.budget.spend() {
		d.result.obstacles = append(d.result.obstacles, &o)
	}
}

func (d *draft) decide() *outcome {
	if d.budget.overrun() || !d.kind.When.Holds(&d.vars) || !d.checkAxes() {
		return d.result
	}
	hasCompiler := d.chooseCompiler()
	// Its own faults come first: they are nearer to what the user wrote than those of what it uses.
	switch broken := d.rules.refusal(d.wish.recipe, d.kind, &d.vars, withoutUses); {
	case broken != nil:
		d.block(broken.obstacle(&d.vars))
	case !hasCompiler:
		names := d.kind.Compiler.Names()
		d.block(obstacle{
			reason: fmt.Sprintf("%s has no compiler that %s accepts%s", d.vars.cell.text(spec.DistroAxis), d.wish.recipe.Name, d.describe(names)),
			advice: "use a release that accepts one of the distro's compilers, or another distro", names: append(slices.Clone(names), "distro"),
		})
	case d.checkInputs():
		for _, uses := range d.combinations() {
			d.finish(uses)
		}
	}
	return d.result
}

func (d *draft) checkAxes() bool {
	required := d.wish.follows
	for _, axis := range d.kind.Requires {
		required = required.With(axis)
	}
	d.axes |= required
	for _, name := range d.kind.Axes.Texts(&d.vars, &d.errs) {
		var axis spec.Axis
		if name.Value == spec.GPUArch {
			d.vars.deviceCode = true
		} else if err := axis.UnmarshalText([]byte(name.Value)); err != nil {
			d.errs.Add(name.Pos, "%v", err)
		}
		d.axes = d.axes.With(axis)
	}
	d.result.read |= d.axes
	for axis := range spec.AxisCount {
		if required.Has(axis) && d.vars.cell[axis] == nil {
			d.block(obstacle{reason: fmt.Sprintf("%s needs the %s axis, and this block has none", d.wish.recipe.Name, axis), advice: fmt.Sprintf("add %s to the block", axis)})
			return false
		}
	}
	return true
}

func (d *draft) distro() *spec.Distro { return d.catalog.Distros[d.vars.cell.text(spec.DistroAxis)] }

func (d *draft) chooseCompiler() bool {
	compilers := d.distro().Compilers
	for i := range compilers {
		if d.vars.compiler = &compilers[i]; compilers[i].When.Holds(&d.vars) && d.kind.Compiler.Holds(&d.vars) {
			return true
		}
	}
	d.vars.compiler = nil
	return false
}

// describe gives the values of the axes that the names derive from.
func (d *draft) describe(names []string) string {
	if text := d.vars.cell.only(axesRead(names)).axes().String(); text != "" {
		return " with " + text
	}
	return ""
}

func (d *draft) checkInputs() bool {
	for _, input := range d.kind.Inputs.Texts(&d.vars, &d.errs) {
		if len(d.catalog.Providers[input.Value]) == 0 {
			d.errs.Add(input.Pos, "no provider supplies the input %q", input.Value).Suggest(input.Value, slices.Collect(maps.Keys(d.catalog.Providers)))
			return false
		}
		allowed := d.providers[input.Value]
		if slices.ContainsFunc(allowed, func(p *spec.Provider) bool { return p.When.Holds(&d.vars) }) {
			continue
		}
		var names []string
		for _, provider := range allowed {
			names = append(names, provider.When.Names()...)
		}
		advice := "add one in a specs directory"
		if len(allowed) < len(d.catalog.Providers[input.Value]) {
			advice = "allow more under providers in the stack"
		}
		d.block(obstacle{reason: fmt.Sprintf("no provider has the input %s%s", input.Value, d.describe(append(names, "distro"))), advice: advice, names: names})
		return false
	}
	return true
}

// combinations returns each consistent choice among the jobs that this one can
// use, and blocks the choices that are refused.
func (d *draft) combinations() [][]Used {
	combinations := [][]Used{nil}
	for _, use := range d.kind.Uses {
		if !use.When.Holds(&d.vars) {
			continue
		}
		choices, wanted := d.choices(use)
		if !wanted {
			continue
		}
		var longer [][]Used
		for _, combination := range combinations {
			for _, job := range choices {
				if len(longer) > 0 && !d.budget.spend() {
					return nil
				}
				if !slices.ContainsFunc(combination, func(used Used) bool { return disagree(used.Job, job) }) {
					longer = append(longer, append(slices.Clip(combination), Used{use.Alias(), job}))
				}
			}
		}
		combinations = longer
	}
	return combinations
}

func (d *draft) choices(use spec.Use) (jobs []*Job, wanted bool) {
	wishes := d.byName[use.Component]
	if use.Component == d.wish.recipe.Name {
		wishes = []*wish{d.wish}
	}
	for _, w := range wishes {
		used := d.resolve(w, w.recipe.Job(use.JobKind()), d.vars.cell)
		d.result.read |= used.read
		if len(used.jobs) > 0 && used.jobs[0].isHidden() {
			d.result.doubted |= used.doubted
		}
		jobs = append(jobs, used.jobs...)
		for _, cause := range used.obstacles {
			o := *cause
			if w != d.wish && !w.recipe.Internal {
				o.reason = "it needs " + Label(w.recipe.Name, w.versionIn(d.vars.cell)) + ", which is refused: " + o.reason
			}
			d.block(o)
			wanted = true
		}
	}
	if use.Required && len(jobs) == 0 && !wanted {
		d.block(obstacle{reason: fmt.Sprintf("%s needs %s, which the stack does not build here", d.wish.recipe.Name, use.Component), advice: fmt.Sprintf("add %s to components", use.Component)})
	}
	return jobs, wanted || use.Required || len(jobs) > 0
}

// A link is the version of a listed component in a job's closure.
type link struct{ component, version string }

// disagree reports whether two jobs link different versions of one component.
func disagree(a, b *Job) bool {
	for _, mine := range a.linked {
		if slices.ContainsFunc(b.linked, func(theirs link) bool { return theirs.component == mine.component && theirs != mine }) {
			return true
		}
	}
	return false
}

func (d *draft) finish(uses []Used) {
	if !d.budget.spend() {
		return
	}
	job := &Job{
		Version: d.vars.own["version"], Uses: uses, Recipe: d.wish.recipe, Spec: d.kind, Request: d.sourceWish(),
		Distro: d.distro(), Compiler: *d.vars.compiler, wish: d.wish, options: d.setup.options, axisSet: d.axes,
	}
	if job.Recipe.VersionFrom == "" {
		job.linked = []link{{job.Recipe.Name, job.Version}}
	}
	for _, used := range uses {
		job.axisSet |= used.Job.axisSet
		job.linked = append(job.linked, used.Job.linked...)
	}
	slices.SortFunc(job.linked, func(a, b link) int { return strings.Compare(a.component, b.component) })
	job.linked = slices.Compact(job.linked)
	d.vars.job = job
	if broken := d.rules.refusal(job.Recipe, d.kind, &d.vars, withUses); broken != nil {
		o := broken.obstacle(&d.vars)
		o.axes, o.uses = o.axes|job.axisSet, uses
		d.block(o)
		return
	}
	d.result.jobs = append(d.result.jobs, job)
	if d.trial {
		return
	}
	vars := new(d.vars)
	cell := vars.cell.only(job.axisSet)
	job.Axes = cell.axes()
	job.name(d.stack)
	vars.read = &d.result.doubted
	job.warnings = d.doubts(job, vars)
	vars.cell, vars.read = cell, nil
	if !vars.deviceCode {
		vars.stack = d.withoutGPU
	}
	job.Vars = vars
}

// doubts returns the warnings about a job.
func (d *draft) doubts(job *Job, vars *facts) []*Warning {
	var warnings []*Warning
	add := func(warning Warning) {
		warning.Component, warning.Version, warning.Pos = job.Recipe.Name, job.Version, d.wish.pos
		warnings = append(warnings, &warning)
	}
	for _, r := range d.rules.byComponent[job.Recipe.Name] {
		if !r.refuses() && r.covers(job.Spec) && r.holds(vars) {
			d.result.doubted |= r.axes
			add(r.warning(vars, d.vars.cell.only(job.axisSet|r.axes)))
		}
	}
	if _, known := job.Recipe.Versions.Get(job.Version); !known && job.Recipe.VersionFrom == "" && !givesSource(job.Request) {
		add(Warning{
			Reason: fmt.Sprintf("the catalogue lacks %s, so its source is pinned at the first download", Label(job.Recipe.Name, job.Version)),
			Fix:    fmt.Sprintf("check the version against gdrstack list %s, and give its checksum with source: {sha256: ...}", job.Recipe.Name),
		})
	}
	for _, used := range job.Uses {
		if used.Job.isHidden() {
			for _, warning := range used.Job.warnings {
				add(*warning)
			}
		}
	}
	return warnings
}

func givesSource(component *spec.Component) bool {
	source := component.Source
	return source != nil && (source.SHA256.Value != "" || source.URL != "" || source.Path != "")
}

// isHidden reports whether only other jobs ask for it, and so must pass its warnings on.
func (j *Job) isHidden() bool { return j.Recipe.Internal || j.Spec.OnDemand }
