package cli

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/plan"
	"gdrstack/pipeline/internal/spec"
	"gdrstack/pipeline/internal/spec/vers"
)

const (
	// maxPerRule is how many wordings of one rule are told in full.
	maxPerRule     = 4
	maxValuesShown = 4
)

// A problemGroup is one reason at one place, for all the components and cells that have it.
type problemGroup struct {
	first      *plan.Warning
	components map[listedVersion]bool
	kinds      map[string]bool
	fixes      map[string]int
	values     [spec.AxisCount]map[string]bool
}

type problemKey struct {
	pos    diag.Pos
	reason string
}

// problemList groups problems, and only counts those of a rule that has had its say.
type problemList struct {
	perRule int
	groups  []*problemGroup
	byKey   map[problemKey]*problemGroup
	told    map[string]int
	untold  map[string]int
}

func groupProblems(warned []*plan.Warning, refused []*plan.Refusal, perRule int) (warnings, refusals *problemList) {
	newList := func() *problemList {
		return &problemList{perRule: perRule, byKey: map[problemKey]*problemGroup{}, told: map[string]int{}, untold: map[string]int{}}
	}
	warnings, refusals = newList(), newList()
	for _, warning := range warned {
		warnings.add(warning, "")
	}
	for _, refusal := range refused {
		refusals.add(&refusal.Warning, refusal.Kind)
	}
	return warnings, refusals
}

func (l *problemList) add(problem *plan.Warning, kind string) {
	key := problemKey{problem.Pos, problem.Reason}
	group := l.byKey[key]
	if group == nil {
		topic := cmp.Or(problem.Rule, problem.Component)
		if l.told[topic] == l.perRule {
			l.untold[topic]++
			return
		}
		l.told[topic]++
		group = &problemGroup{first: problem, components: map[listedVersion]bool{}, kinds: map[string]bool{}, fixes: map[string]int{}}
		for axis := range group.values {
			group.values[axis] = map[string]bool{}
		}
		l.byKey[key], l.groups = group, append(l.groups, group)
	}
	group.components[listedVersion{problem.Component, problem.Version}], group.kinds[kind] = true, true
	group.fixes[problem.Fix]++
	for axis, value := range problem.Axes {
		group.values[axis][value] = true
	}
}

func (l *problemList) print(w io.Writer, label string, varying spec.AxisSet) {
	slices.SortStableFunc(l.groups, func(a, b *problemGroup) int { return a.first.Pos.Line - b.first.Pos.Line })
	for _, group := range l.groups {
		fmt.Fprintf(w, "%s: %s: %s%s\n", group.first.Pos, label, group.first.Reason, ruleTag(group.first.Rule))
		if scope := group.scope(varying); scope != "" {
			fmt.Fprintf(w, "  for: %s\n", scope)
		}
		fmt.Fprintf(w, "  fix: %s\n", group.fix())
	}
	for _, topic := range slices.Sorted(maps.Keys(l.untold)) {
		fmt.Fprintf(w, "%s: %d more of %s; gdrstack plan --json lists all\n", label, l.untold[topic], topic)
	}
}

// fix returns the one that most of the group share; the nearest version can differ by cell.
func (g *problemGroup) fix() string {
	return slices.MaxFunc(slices.Sorted(maps.Keys(g.fixes)), func(a, b string) int { return cmp.Or(g.fixes[a]-g.fixes[b], len(a)-len(b)) })
}

func ruleTag(id string) string {
	if id == "" {
		return ""
	}
	return " [" + id + "]"
}

// scope names the components and, on the axes where the matrix varies, the values that the group covers.
func (g *problemGroup) scope(varying spec.AxisSet) string {
	var labels []string
	for l := range g.components {
		labels = append(labels, plan.Label(l.component, l.version))
	}
	slices.Sort(labels)
	scope := someOf(labels, 2*maxValuesShown, ", ")
	if !g.kinds[""] {
		scope += " (" + strings.Join(slices.Sorted(maps.Keys(g.kinds)), ", ") + ")"
	}
	joint := " in "
	for axis := range spec.AxisCount {
		if values := g.values[axis]; varying.Has(axis) && !values[""] {
			scope += joint + axis.String() + "=" + someOf(vers.Sorted(slices.Collect(maps.Keys(values))), maxValuesShown, ",")
			joint = " "
		}
	}
	return scope
}

func someOf(texts []string, limit int, separator string) string {
	if len(texts) > limit {
		texts = append(slices.Clip(texts[:limit-1]), fmt.Sprintf("+%d more", len(texts)-limit+1))
	}
	return strings.Join(texts, separator)
}

// noteProblems tells a plan's warnings and refusals. It leaves out those that
// p.Err tells, so call that next.
func (a *program) noteProblems(p *plan.Plan) {
	fatal := map[*plan.Refusal]bool{}
	for _, refusal := range p.RefusedEverywhere {
		fatal[refusal] = true
	}
	warnings, refusals := groupProblems(p.Warnings, slices.DeleteFunc(slices.Clone(p.Refused), func(r *plan.Refusal) bool { return fatal[r] }), maxPerRule)
	out, colors, varying := bufio.NewWriter(a.stderr), paletteFor(a.stderr), varyingAxes(p.Cells)
	warnings.print(out, colors.status(statusWarning), varying)
	refusals.print(out, colors.status(statusRefused), varying)
	_ = out.Flush() // as for any note, there is nowhere to tell of a failure
}
