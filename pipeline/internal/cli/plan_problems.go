package cli

import (
	"bufio"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/plan"
	"gdrstack/pipeline/internal/report"
	"gdrstack/pipeline/internal/spec"
)

const (
	// maxPerRule is how many wordings of one rule are printed in full.
	maxPerRule     = 4
	maxValuesShown = 4
)

// noteProblems prints a plan's warnings and refusals. It leaves out those that
// p.Err gives, so call that next.
func (a *program) noteProblems(p *plan.Plan) {
	out, colors, varying := bufio.NewWriter(a.stderr), paletteFor(a.stderr), plan.VaryingAxes(p.Cells)
	printProblems(out, colors.status(report.StateWarning), p.Warnings, varying)
	printProblems(out, colors.status(report.StateRefused), p.RefusalsBesideErr(), varying)
	_ = out.Flush() // a failure to write to stderr cannot be reported
}

func printProblems(w io.Writer, label string, problems []*plan.Problem, varying spec.AxisSet) {
	groups, omitted := report.GroupByPlace(problems, maxPerRule)
	slices.SortStableFunc(groups, func(a, b *report.ProblemGroup) int { return a.Pos.Line - b.Pos.Line })
	for _, group := range groups {
		fmt.Fprintf(w, "%s: %s: %s", group.Pos, label, group.Reason)
		if group.Rule != "" {
			fmt.Fprintf(w, " [%s]", group.Rule)
		}
		if scope := scopeOf(group, varying); scope != "" {
			fmt.Fprintf(w, "\n  for: %s", scope)
		}
		fmt.Fprintln(w, diag.FixLine(group.Fix()))
	}
	for _, topic := range slices.Sorted(maps.Keys(omitted)) {
		fmt.Fprintf(w, "%s: %d more of %s; gdrstack plan --json lists all\n", label, omitted[topic], topic)
	}
}

// scopeOf names a group's components, and its values on the axes where the matrix varies.
func scopeOf(group *report.ProblemGroup, varying spec.AxisSet) string {
	scope := strings.Join(plan.Abridge(group.Components(), 2*maxValuesShown), ", ")
	if kinds := group.Kinds(); kinds != nil {
		scope += " (" + strings.Join(kinds, ", ") + ")"
	}
	joint := " in "
	for axis := range spec.AxisCount {
		if values := group.Values(axis); varying.Has(axis) && values != nil {
			scope += joint + axis.String() + "=" + strings.Join(plan.Abridge(values, maxValuesShown), ",")
			joint = " "
		}
	}
	return scope
}
