// Package plan projects a stack's matrix onto recipes and applies the rules.
// It reads no file and needs no network.
package plan

import (
	"slices"
	"strings"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/spec"
	"gdrstack/pipeline/internal/spec/cond"
)

// Options are what a plan needs from outside the stack file.
type Options struct {
	// Arch is the architecture of blocks that name none.
	Arch string
	// LatestKernels gives "kernel: latest" a value, by Target.
	LatestKernels map[string]string
}

// Target names the system that a root is for.
func Target(axes spec.Axes) string { return axes[spec.DistroAxis] + "/" + axes[spec.ArchAxis] }

// A Plan is what a stack builds, and what it cannot.
type Plan struct {
	Stack   *spec.Stack
	Catalog *spec.Catalog
	// Jobs come after the jobs that they use.
	Jobs []*Job
	// Cells are in the order of the stack file.
	Cells    []*Cell
	Refused  []*Refusal
	Warnings []*Warning
	// RefusedEverywhere has one refusal for each listed component version that has no job at all.
	RefusedEverywhere []*Refusal
}

// A Cell is one point of the matrix.
type Cell struct {
	Axes spec.Axes
	// Jobs are those that the stack asks for, without the ones that they only use.
	Jobs     []*Job
	Refused  []*Refusal
	Warnings []*Warning
}

// A Job builds one kind of one component's version, once for all cells that share its axes.
type Job struct {
	ID      string
	Version string
	Axes    spec.Axes
	Uses    []Used

	// Package is the name of its runtime package, and Prefix where that installs.
	Package string
	Prefix  string
	// Tag is what tells it from the other jobs of its component.
	Tag string
	// Aliased is set on the jobs that the upstream package names stand for.
	Aliased bool

	Recipe   *spec.Recipe
	Spec     *spec.JobRecipe
	Request  *spec.Component
	Distro   *spec.Distro
	Compiler spec.Compiler
	// Vars holds the values of its own axes and no others, so that a recipe
	// cannot depend on an axis that it did not name.
	Vars cond.Lookup

	wish    *wish
	options cond.Vars
	axisSet spec.AxisSet
	// linked is sorted by component.
	linked   []link
	warnings []*Warning
	// planned is the plan's one job with this id.
	planned *Job
}

// Used is a job as another one sees it.
type Used struct {
	Alias string
	Job   *Job
}

// Needs returns the ids of the jobs that it uses.
func (j *Job) Needs() []string {
	ids := make([]string, len(j.Uses))
	for i, used := range j.Uses {
		ids[i] = used.Job.ID
	}
	return ids
}

// Option returns the value of one of its recipe's options.
func (j *Job) Option(name string) string { return j.options[name] }

// Closure returns the jobs and all that they use, each after what it uses.
func Closure(jobs ...*Job) []*Job {
	var ordered []*Job
	seen := make(map[string]bool, len(jobs))
	var visit func(*Job)
	visit = func(job *Job) {
		if seen[job.ID] {
			return
		}
		seen[job.ID] = true
		for _, used := range job.Uses {
			visit(used.Job)
		}
		ordered = append(ordered, job)
	}
	for _, job := range jobs {
		visit(job)
	}
	return ordered
}

// A Warning is a doubt about a combination that is built all the same.
type Warning struct {
	Component string    `json:"component"`
	Version   string    `json:"version"`
	Axes      spec.Axes `json:"axes"`
	Reason    string    `json:"reason"`
	Fix       string    `json:"fix"`
	Rule      string    `json:"rule,omitempty"`
	// Pos is the place in the stack file to change.
	Pos diag.Pos `json:"-"`
}

// A Refusal is a combination that is left out.
type Refusal struct {
	Warning
	// Kind is set when only one of the component's kinds of job is refused.
	Kind string `json:"kind,omitempty"`
}

// New plans a stack. Refusals are part of the plan; an error is a fault in the files.
func New(stack *spec.Stack, catalog *spec.Catalog, opt Options) (*Plan, error) {
	values := newValueTable(catalog)
	points, unused, err := expand(stack, values, opt)
	if err != nil {
		return nil, err
	}
	// Cells are judged in version order, so that the order of lists leaves no mark on the plan.
	known := values.rank()
	sorted := make([]*point, len(points))
	for i := range points {
		points[i].index, sorted[i] = i, &points[i]
	}
	slices.SortFunc(sorted, func(a, b *point) int { return a.cell.compare(&b.cell) })

	p := &Plan{Stack: stack, Catalog: catalog, Cells: make([]*Cell, len(points)), Warnings: unused}
	wishes, byName := listWishes(stack, catalog)
	r := newResolver(stack, catalog, byName, len(points))
	c := newCollector(p, r, newAdvisor(r, wishes, known, sorted))
	for _, at := range sorted {
		if p.Cells[at.index] = c.addCell(at); r.budget.overrun() {
			return nil, r.budget.err(stack)
		}
	}
	if err := r.errs.Err(); err != nil {
		return nil, err
	}
	c.addHopeless()
	c.warnOfIdleOverrides()
	slices.SortFunc(p.Jobs, func(a, b *Job) int { return strings.Compare(a.ID, b.ID) })
	p.Jobs = Closure(p.Jobs...)
	p.chooseAliased()
	return p, nil
}

// Err is the error of a plan that must not be built: one with a listed version
// that is refused everywhere or, when strict, with any refusal.
func (p *Plan) Err(strict bool) error {
	var errs diag.List
	// A refused cell is told once, not once for each component.
	labels := map[diag.Error][]string{}
	var causes []diag.Error
	for _, refusal := range p.RefusedEverywhere {
		cause := diag.Error{Pos: refusal.Pos, Message: refusal.Reason, Fix: refusal.Fix}
		if labels[cause] == nil {
			causes = append(causes, cause)
		}
		labels[cause] = append(labels[cause], Label(refusal.Component, refusal.Version))
	}
	for _, cause := range causes {
		errs.Add(cause.Pos, "refused everywhere (%s): %s", strings.Join(labels[cause], ", "), cause.Message).WithFix("%s", cause.Fix)
	}
	if strict && len(errs) == 0 && len(p.Refused) > 0 {
		errs.Add(diag.Pos{File: p.Stack.Pos.File}, "--strict allows no refusal, and this plan has %d", len(p.Refused)).
			WithFix("follow the fix of each, or leave those cells out with exclude")
	}
	return errs.Err()
}

// Label names a component's version for people.
func Label(component, version string) string { return strings.TrimSpace(component + " " + version) }
