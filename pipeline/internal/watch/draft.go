package watch

import (
	"fmt"
	"maps"
	"slices"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/plan"
	"gdrstack/pipeline/internal/spec"
	"gdrstack/pipeline/internal/spec/vers"
	"gdrstack/pipeline/internal/spec/yamlfile"
)

// A draft is the stack with some releases taken. Its text loads and plans.
type draft struct {
	changes map[diag.Pos]yamlfile.Change
	// kernels is what "kernel: latest" stands for, by target.
	kernels map[string]string
	text    []byte
	plan    *plan.Plan
}

// with returns a draft that has one more release.
func (w *watcher) with(d draft, l *line, version string) (draft, error) {
	next := draft{changes: maps.Clone(d.changes), kernels: maps.Clone(d.kernels)}
	if l.target != "" {
		next.kernels[l.target] = version
	}
	for _, at := range l.places {
		// Two ranges may share a head; it stays if either keeps it.
		earlier, shared := next.changes[at]
		next.changes[at] = yamlfile.Change{
			At: at, Values: vers.Sorted(slices.Concat(earlier.Values, []string{version})),
			Replace: l.watched.Replace && (!shared || earlier.Replace),
		}
	}
	var err error
	if next.text, err = yamlfile.Edit(w.project.File, w.project.Text, slices.Collect(maps.Values(next.changes))); err != nil {
		return d, err
	}
	stack, catalog, err := spec.ParseStack(w.project.File, next.text, func([]spec.Text) (*spec.Catalog, error) { return w.project.Catalog, nil })
	if err == nil {
		next.plan, err = plan.New(stack, catalog, plan.Options{Arch: w.opt.Arch, LatestKernels: next.kernels})
	}
	if err != nil {
		return d, fmt.Errorf("with %s %s the stack would not load, so it is left as it is: %w", l.subject, version, err)
	}
	return next, nil
}

// objections returns why a release that turns one plan into another must not
// be taken. One that only some cells refuse is taken, unless it would replace what they had.
func objections(before, after *plan.Plan, l *line, version string) (reasons []string) {
	refusals := newRefusals(before, after)
	builds := func(p *plan.Plan, value string) bool {
		return slices.ContainsFunc(p.Jobs, func(job *plan.Job) bool { return l.isIn(job, value) })
	}
	usable := builds(after, version)
	if !usable && !l.isComponent() && !builds(before, l.head) && l.head != "" {
		// No job depends on this axis, and it is there for the rules.
		usable = slices.ContainsFunc(after.Cells, func(cell *plan.Cell) bool { return cell.Axes[l.axis] == version && len(cell.Jobs) > 0 })
	}
	if usable && len(after.RefusedEverywhere) == 0 && (!l.watched.Replace || len(after.Refused) <= len(before.Refused)) {
		return nil
	}
	for _, refusal := range slices.Concat(refusals, after.RefusedEverywhere) {
		if !slices.Contains(reasons, refusal.Reason) {
			reasons = append(reasons, refusal.Reason)
		}
	}
	if len(reasons) == 0 {
		reasons = []string{"the stack would build nothing with it"}
	}
	return reasons
}

// isIn reports whether a job is built for one of the line's releases.
func (l *line) isIn(job *plan.Job, version string) bool {
	if l.isComponent() {
		return job.Recipe.Name == l.subject && job.Version == version
	}
	return job.Axes[l.axis] == version && (l.target == "" || plan.Target(job.Axes) == l.target)
}

// added returns the elements of after that have no like in before.
func added[T any, Key comparable](before, after []T, key func(T) Key) []T {
	old := map[Key]bool{}
	for _, element := range before {
		old[key(element)] = true
	}
	return slices.DeleteFunc(slices.Clone(after), func(element T) bool { return old[key(element)] })
}

// problemKey leaves out the place and the advice, which an edit can change.
func problemKey(w *plan.Problem) plan.Problem {
	return plan.Problem{Component: w.Component, Version: w.Version, Kind: w.Kind, Axes: w.Axes, Reason: w.Reason}
}

func newRefusals(before, after *plan.Plan) []*plan.Problem {
	return added(before.Refused, after.Refused, problemKey)
}
