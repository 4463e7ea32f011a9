package watch

import (
	"maps"
	"slices"
	"strings"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/plan"
	"gdrstack/pipeline/internal/spec"
	"gdrstack/pipeline/internal/spec/vers"
)

// A line is one run of releases that the stack follows, and how far it has come.
type line struct {
	subject string
	// axis is AxisCount for a component.
	axis    spec.Axis
	watched spec.Range
	// head is the newest release that the stack has. It is empty for a latest kernel that is not locked.
	head string
	// places are where the stack file names the head. Its successor goes to each.
	places []diag.Pos
	// cells are the systems that must all have a release.
	cells []spec.Axes
	// target is set for "kernel: latest", whose head is in the lock.
	target string
}

func (l *line) isComponent() bool { return l.axis == spec.AxisCount }

// variant is what a successor must share with a release: a kernel's flavour, or the kind of OFED.
func variant(axis spec.Axis, version string) string {
	switch axis {
	case spec.KernelAxis:
		series, _ := vers.KernelSeries(version)
		_, flavour, _ := strings.Cut(series, "-")
		return flavour
	case spec.OFEDAxis:
		return vers.Part(version, 0)
	}
	return ""
}

// successor returns a release as the stack would write it, if it comes after the head.
func (l *line) successor(version string) (string, bool) {
	// The stack's 12.8 stands for every 12.8.x.
	if l.axis == spec.CUDAAxis && vers.Part(l.head, 2) == "" {
		version = vers.Head(version, 2)
	}
	return version, l.watched.Holds(version) && !l.watched.Skips(version) && vers.Compare(version, l.head) > 0 &&
		vers.Base(version) != l.head && variant(l.axis, version) == variant(l.axis, l.head)
}

// heads returns, of each variant, the newest listed value in a range.
func heads(axis spec.Axis, watched spec.Range, listed []spec.Text) []spec.Text {
	listed = slices.DeleteFunc(slices.Clone(listed), func(text spec.Text) bool {
		return text.Value == spec.Latest || text.Value == spec.DefaultOFED || !watched.Holds(text.Value)
	})
	return slices.DeleteFunc(slices.Clone(listed), func(text spec.Text) bool {
		return slices.ContainsFunc(listed, func(other spec.Text) bool {
			return variant(axis, other.Value) == variant(axis, text.Value) && vers.Compare(other.Value, text.Value) > 0
		})
	})
}

// linesOf returns what a stack follows, in the order in which to try the news.
// The plan must have "kernel: latest" unresolved.
func linesOf(p *plan.Plan, locked map[string]string) ([]*line, error) {
	lines := latestLines(p, locked)
	var errs diag.List
	follow := func(subject string, linesIn func(spec.Range) []*line) {
		ranges, _ := p.Stack.Watch.Get(subject)
		for _, watched := range ranges {
			found := linesIn(watched)
			if len(found) == 0 {
				errs.Add(watched.Pos, "the stack has no %s in the range %s", subject, watched.Start.Value).
					WithFix("list one release of that range, and newer ones will follow it; or correct the range")
			}
			lines = append(lines, found...)
		}
	}
	for _, axis := range spec.WatchedAxes {
		follow(axis.String(), func(watched spec.Range) []*line { return axisLines(p, axis, watched) })
	}
	for _, entry := range p.Stack.Components {
		follow(entry.Key, func(watched spec.Range) []*line { return componentLines(entry.Key, entry.Value, watched) })
		refuseFixedSources(p.Catalog.Recipes[entry.Key], entry.Value, lines, &errs)
	}
	if len(lines) == 0 && len(errs) == 0 {
		errs.Add(diag.Pos{File: p.Stack.Pos.File}, "the stack watches nothing").WithFix("add ranges, such as watch: {driver: 580}, or use kernel: latest")
	}
	return lines, errs.Err()
}

func latestLines(p *plan.Plan, locked map[string]string) (lines []*line) {
	// The lock has a kernel only for targets where a job needs one.
	cells := map[string]spec.Axes{}
	for _, job := range p.Jobs {
		if job.Axes[spec.KernelAxis] == spec.Latest {
			cells[plan.Target(job.Axes)] = spec.Axes{spec.DistroAxis: job.Axes[spec.DistroAxis], spec.ArchAxis: job.Axes[spec.ArchAxis]}
		}
	}
	for _, target := range slices.Sorted(maps.Keys(cells)) {
		lines = append(lines, &line{
			subject: spec.KernelAxis.String(), axis: spec.KernelAxis, watched: spec.Range{Pos: p.Stack.Pos, Start: spec.Text{Value: spec.Latest}},
			head: locked[target], cells: []spec.Axes{cells[target]}, target: target,
		})
	}
	return lines
}

func axisLines(p *plan.Plan, axis spec.Axis, watched spec.Range) (lines []*line) {
	for _, block := range p.Stack.Matrix {
		for _, head := range heads(axis, watched, block.On(axis)) {
			i := slices.IndexFunc(lines, func(l *line) bool { return l.head == head.Value })
			if i < 0 {
				i, lines = len(lines), append(lines, &line{subject: axis.String(), axis: axis, watched: watched, head: head.Value, cells: cellsWith(p, axis, head.Value)})
			}
			lines[i].places = append(lines[i].places, head.Pos)
			// What the block leaves out for a release, it leaves out for the next one.
			for _, exclusion := range block.Exclude {
				for _, text := range exclusion.On(axis) {
					if text.Value == head.Value {
						lines[i].places = append(lines[i].places, text.Pos)
					}
				}
			}
		}
	}
	return slices.DeleteFunc(lines, func(l *line) bool { return len(l.cells) == 0 })
}

func cellsWith(p *plan.Plan, axis spec.Axis, value string) (cells []spec.Axes) {
	kept := spec.AxisSet(0).With(spec.DistroAxis).With(spec.ArchAxis).With(spec.FlavorAxis).With(axis)
	for _, cell := range p.Cells {
		if axes := cell.Axes.Only(kept); axes[axis] == value && !slices.Contains(cells, axes) {
			cells = append(cells, axes)
		}
	}
	return cells
}

func componentLines(name string, wishes []spec.Component, watched spec.Range) (lines []*line) {
	var listed []spec.Text
	for _, wish := range wishes {
		listed = append(listed, wish.Version...)
	}
	for _, head := range heads(spec.AxisCount, watched, listed) {
		lines = append(lines, &line{subject: name, axis: spec.AxisCount, watched: watched, head: head.Value, places: []diag.Pos{head.Pos}, cells: []spec.Axes{{}}})
	}
	return lines
}

// refuseFixedSources keeps a new version from being built out of an old one's source.
func refuseFixedSources(recipe *spec.Recipe, wishes []spec.Component, lines []*line, errs *diag.List) {
	for _, l := range lines {
		for _, wish := range wishes {
			grows := slices.Contains(recipe.VersionFrom.Names(), l.subject) ||
				l.subject == recipe.Name && slices.ContainsFunc(wish.Version, func(version spec.Text) bool { return version.Value == l.head })
			if grows && wish.Source != nil && isFixed(wish.Source, l.subject) {
				errs.Add(wish.Source.Pos, "this source is for one version, so %s cannot be watched", l.subject).
					WithFix("put ${version} in its address and leave the sha256 to the lock, or stop watching %s", l.subject)
			}
		}
	}
}

func isFixed(source *spec.Source, subject string) bool {
	address := source.URL + source.Path
	varies := slices.ContainsFunc(address.Names(), func(name string) bool { return name == subject || name == "version" || name == "version_base" })
	return source.SHA256.Value != "" || address != "" && !varies
}
