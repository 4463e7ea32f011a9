package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"gdrstack/pipeline/internal/spec"
)

// collector gathers the outcomes of all cells, each job and message once.
type collector struct {
	*Plan
	resolver *resolver
	advisor  *advisor
	wishes   []*wish

	jobs         map[string]*Job
	prefixes     map[place]*Job
	refusals     map[messageKey]*Refusal
	warnings     map[Warning]*Warning
	jobWarnings  map[*Warning]*Warning
	cellWarnings map[messageKey]*Warning
	firstRefusal map[*wish]*Refusal
	planned      map[*wish]bool
}

type place struct{ distro, arch, prefix string }

// A messageKey tells one refusal or warning from another.
type messageKey struct {
	wish   *wish
	at     coords
	reason string
}

// waitingForKernel stands in for the rules that cannot be judged yet.
var waitingForKernel = &doubt{
	axes: 1 << spec.KernelAxis, names: []string{"kernel"},
	reason: "kernel is latest and no lock names it, so the rules on kernels wait for gdrstack lock or gdrstack build",
	fix:    "run gdrstack lock, or name the kernel",
}

func newCollector(p *Plan, r *resolver, a *advisor) *collector {
	return &collector{
		Plan: p, resolver: r, advisor: a, wishes: a.wishes, jobs: map[string]*Job{}, prefixes: map[place]*Job{},
		refusals: map[messageKey]*Refusal{}, warnings: map[Warning]*Warning{}, jobWarnings: map[*Warning]*Warning{},
		cellWarnings: map[messageKey]*Warning{}, firstRefusal: map[*wish]*Refusal{}, planned: map[*wish]bool{},
	}
}

func (c *collector) addCell(at *point) *Cell {
	cell := &Cell{Axes: at.cell.axes()}
	refused, warned := len(c.Refused), len(c.Warnings)
	if verdict := c.resolver.rules.judge(at.cell); verdict.blocked != nil {
		c.refuseCell(cell, at, verdict.blocked)
	} else {
		if at.cell.kernelUnknown() {
			verdict.doubts = append(verdict.doubts, waitingForKernel)
		}
		cell.Jobs = make([]*Job, 0, 2*len(c.wishes))
		for _, w := range c.wishes {
			c.addWish(cell, at, w, verdict.doubts)
		}
	}
	// The order of components in the file leaves no mark on the plan.
	slices.SortFunc(c.Refused[refused:], func(a, b *Refusal) int { return a.compare(&b.Warning) })
	slices.SortFunc(c.Warnings[warned:], (*Warning).compare)
	return cell
}

func (w *Warning) compare(other *Warning) int {
	if w.Component != other.Component {
		return strings.Compare(w.Component, other.Component)
	}
	return cmp.Or(strings.Compare(w.Version, other.Version), strings.Compare(w.Reason, other.Reason), slices.Compare(w.Axes[:], other.Axes[:]))
}

func (c *collector) addWish(cell *Cell, at *point, w *wish, doubts []*doubt) {
	jobs, refused, warned := len(cell.Jobs), len(cell.Refused), len(cell.Warnings)
	for _, kind := range w.kinds {
		result := c.resolver.resolve(w, kind, at.cell)
		for _, job := range result.jobs {
			cell.Jobs = append(cell.Jobs, c.addJob(job))
			for _, warning := range job.warnings {
				cell.Warnings = appendNew(cell.Warnings, warned, c.warnOfJob(warning))
			}
		}
		for _, o := range result.obstacles {
			cell.Refused = appendNew(cell.Refused, refused, c.refuseJob(at, w, kind, o, result))
		}
	}
	if len(cell.Jobs) == jobs {
		return
	}
	c.planned[w] = true
	for _, d := range doubts {
		cell.Warnings = append(cell.Warnings, c.warnOfCell(at, w, d))
	}
}

// appendNew appends a value unless the list has it after an index.
func appendNew[T comparable](list []T, from int, value T) []T {
	if slices.Contains(list[from:], value) {
		return list
	}
	return append(list, value)
}

// addJob returns the plan's one job with this id.
func (c *collector) addJob(job *Job) *Job {
	if job.planned != nil {
		return job.planned
	}
	for i, used := range job.Uses {
		job.Uses[i].Job = c.addJob(used.Job)
	}
	place := place{job.Axes[spec.DistroAxis], job.Axes[spec.ArchAxis], job.Prefix}
	if job.planned = cmp.Or(c.jobs[job.ID], c.prefixes[place]); job.planned == nil {
		c.jobs[job.ID], c.prefixes[place], job.planned = job, job, job
		c.Jobs = append(c.Jobs, job)
	} else if difference := job.planned.difference(job); difference != "" && len(c.resolver.errs) < maxCollisions {
		c.resolver.errs.Add(cmp.Or(job.Request.Pos, c.Stack.Pos), "two jobs would both make the package %s in %s, and they differ in %s", job.Package, job.Prefix, difference).
			WithFix("list each version once, and let its options vary only by axes that it is built for (%s)", job.Axes)
	}
	return job.planned
}

// maxCollisions keeps one fault from being told for every cell.
const maxCollisions = 5

func (c *collector) warnOfJob(warning *Warning) *Warning {
	if c.jobWarnings[warning] == nil {
		if c.warnings[*warning] == nil {
			c.warnings[*warning] = warning
			c.Warnings = append(c.Warnings, warning)
		}
		c.jobWarnings[warning] = c.warnings[*warning]
	}
	return c.jobWarnings[warning]
}

func (c *collector) warnOfCell(at *point, w *wish, d *doubt) *Warning {
	key := messageKey{w, at.cell.only(spec.TargetAxes | w.follows | d.axes), d.reason}
	warning := c.cellWarnings[key]
	if warning == nil {
		warning = new(d.warning(key.at))
		warning.Component, warning.Version, warning.Pos = w.recipe.Name, w.versionIn(at.cell), at.place(d.names)
		c.cellWarnings[key] = warning
		c.Warnings = append(c.Warnings, warning)
	}
	return warning
}

func (c *collector) refuseCell(cell *Cell, at *point, o *obstacle) {
	for i, fix := range c.advisor.fixCell(at.cell, o) {
		refusal := c.refuse(c.wishes[i], at.cell, o)
		refusal.Fix, refusal.Pos = fix, at.place(o.names)
		cell.Refused = append(cell.Refused, refusal)
	}
}

func (c *collector) refuseJob(at *point, w *wish, kind *spec.JobRecipe, o *obstacle, result *outcome) *Refusal {
	key := messageKey{w, at.cell.only(o.axes), o.reason}
	refusal := c.refusals[key]
	if refusal == nil {
		refusal = c.refuse(w, key.at, o)
		refusal.Fix = c.advisor.fixJob(w, kind, at.cell, o, result)
		if len(w.kinds) > 1 {
			refusal.Kind = kind.Kind
		}
		c.refusals[key] = refusal
	} else if refusal.Kind != kind.Kind {
		refusal.Kind = "" // it covers several kinds
	}
	return refusal
}

func (c *collector) refuse(w *wish, at coords, o *obstacle) *Refusal {
	refusal := &Refusal{Warning: Warning{Component: w.recipe.Name, Version: w.versionIn(at), Axes: at.axes(), Reason: o.reason, Pos: w.pos}}
	if o.rule != nil {
		refusal.Rule = o.rule.ID
	}
	c.Refused = append(c.Refused, refusal)
	if c.firstRefusal[w] == nil {
		c.firstRefusal[w] = refusal
	}
	return refusal
}

// addHopeless notes the listed versions that have no job in any cell.
func (c *collector) addHopeless() {
	for _, w := range c.wishes {
		if c.planned[w] {
			continue
		}
		if c.firstRefusal[w] == nil {
			var conditions []string
			for _, kind := range w.kinds {
				conditions = append(conditions, kind.When.String())
			}
			refusal := c.refuse(w, coords{}, &obstacle{reason: "its recipe has no job for any cell of the matrix"})
			refusal.Fix = fmt.Sprintf("add a cell where this holds: %s", strings.Join(conditions, "; or "))
		}
		c.RefusedEverywhere = append(c.RefusedEverywhere, c.firstRefusal[w])
	}
}

// warnOfIdleOverrides catches a mistyped value, which makes a condition quietly false.
func (c *collector) warnOfIdleOverrides() {
	told := map[*spec.Override]bool{}
	for _, w := range c.wishes {
		for i := range w.component.Overrides {
			if override := &w.component.Overrides[i]; c.planned[w] && !c.resolver.applied[override] && !told[override] {
				told[override] = true
				c.Warnings = append(c.Warnings, &Warning{
					Component: w.recipe.Name, Version: w.version, Pos: override.Pos,
					Reason: fmt.Sprintf("this override applies to no cell: %s", override.When), Fix: "correct its condition, or remove it",
				})
			}
		}
	}
}
