package cli

import (
	"bufio"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"gdrstack/pipeline/internal/app"
	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/plan"
	"gdrstack/pipeline/internal/report"
	"gdrstack/pipeline/internal/spec"
)

// Nobody reads a longer list than these.
const (
	maxMatrixRows = 500
	maxJobRows    = 60
)

func (a *program) printPlan(p *plan.Plan, jobs []*plan.Job, metas []app.Meta) error {
	out := bufio.NewWriter(a.stdout)
	printMatrix(out, p, paletteFor(a.stdout))
	fmt.Fprintln(out)
	printJobs(out, jobs)
	printMetas(out, metas)
	refusedCells := 0
	for _, cell := range p.Cells {
		refusedCells += min(len(cell.Refused), 1)
	}
	fmt.Fprintf(out, "\n%s, %s", report.Counted(len(p.Cells), "cell"), report.Counted(len(jobs), "job"))
	if len(jobs) < len(p.Jobs) {
		fmt.Fprintf(out, " of %d", len(p.Jobs))
	}
	if refusedCells > 0 {
		fmt.Fprintf(out, "; refusals in %s", report.Counted(refusedCells, "cell"))
	}
	fmt.Fprintln(out)
	return out.Flush()
}

func printMatrix(w io.Writer, p *plan.Plan, colors palette) {
	matrix := report.PlanMatrix(p, maxMatrixRows)
	if shared := matrix.Shared.String(); shared != "" {
		fmt.Fprintf(w, "%s\n\n", shared)
	}
	// Versions get a header line of their own, which keeps the columns narrow.
	var titles, versions []string
	for _, axis := range matrix.Axes {
		titles, versions = append(titles, axis.String()), append(versions, "")
	}
	for _, column := range matrix.Columns {
		titles, versions = append(titles, column.Title()), append(versions, column.Version)
	}
	rows := [][]string{titles}
	if strings.Join(versions, "") != "" {
		rows = append(rows, versions)
	}
	for _, row := range matrix.Rows {
		var texts []string
		for _, value := range row.Axes {
			texts = append(texts, orDash(value))
		}
		for _, marks := range row.Marks {
			texts = append(texts, marks.Summary())
		}
		rows = append(rows, texts)
	}
	printTable(w, rows, colors.status)
	if more := len(p.Cells) - len(matrix.Rows); more > 0 {
		fmt.Fprintf(w, "... and %s; --explain shows any one, and --json all\n", report.Counted(more, "more cell"))
	}
}

func printJobs(w io.Writer, jobs []*plan.Job) {
	if len(jobs) <= maxJobRows {
		for _, job := range jobs {
			fmt.Fprintln(w, job.ID)
		}
		return
	}
	counts := map[string]int{}
	for _, job := range jobs {
		counts[job.Family()]++
	}
	var rows [][]string
	for _, family := range slices.Sorted(maps.Keys(counts)) {
		rows = append(rows, []string{family, report.Counted(counts[family], "job")})
	}
	printTable(w, rows, nil)
}

const (
	// maxPerRule is how many wordings of one rule are printed in full.
	maxPerRule     = 4
	maxValuesShown = 4
)

// noteProblems prints a plan's warnings and refusals. It leaves out those that
// p.Err gives, so call that next.
func (a *program) noteProblems(p *plan.Plan) {
	a.noteCatalogWarnings(p)
	out, colors, varying := bufio.NewWriter(a.stderr), paletteFor(a.stderr), plan.VaryingAxes(p.Cells)
	printProblems(out, colors.status(report.StateWarning), p.Warnings, varying)
	printProblems(out, colors.status(report.StateRefused), p.RefusalsBesideErr(), varying)
	_ = out.Flush() // a failure to write to stderr cannot be reported
}

// noteCatalogWarnings prints the names in recipes and in the stack file that can never have a value.
func (a *program) noteCatalogWarnings(p *plan.Plan) {
	for _, warning := range p.Catalog.Warnings(p.Stack) {
		a.notice(spec.WarningText(warning))
	}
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
	if scope == "" {
		joint = ""
	}
	for axis := range spec.AxisCount {
		if values := group.Values(axis); varying.Has(axis) && values != nil {
			scope += joint + axis.String() + "=" + strings.Join(plan.Abridge(values, maxValuesShown), ",")
			joint = " "
		}
	}
	return scope
}

// printMetas names the packages that an admin installs, one role a line.
func printMetas(w io.Writer, metas []app.Meta) {
	const shown = 4
	names, seen := map[string][]string{}, map[string]bool{}
	var roles []string
	for _, m := range metas {
		role := string(m.Role)
		if names[role] == nil {
			roles = append(roles, role)
		}
		if !seen[m.Name] {
			seen[m.Name], names[role] = true, append(names[role], m.Name)
		}
	}
	if len(roles) > 0 {
		fmt.Fprintln(w, "\nmeta packages")
	}
	for _, role := range roles {
		fmt.Fprintf(w, "  %-10s %s\n", role, diag.SomeInLine(names[role], shown))
	}
}
