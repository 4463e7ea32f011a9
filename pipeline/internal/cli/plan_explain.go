package cli

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"gdrstack/pipeline/internal/app"
	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/plan"
	"gdrstack/pipeline/internal/report"
	"gdrstack/pipeline/internal/spec"
)

func (a *program) explainCell(p *plan.Plan, selector string) error {
	cell, err := findCell(p, selector)
	if err != nil {
		return err
	}
	jobs := plan.Closure(cell.Jobs...)
	if a.json {
		return writePlanJSON(a.stdout, jobs, cell.Refused, cell.Warnings)
	}
	out, colors := bufio.NewWriter(a.stdout), paletteFor(a.stdout)
	fmt.Fprintln(out, cell.Axes)
	for _, job := range jobs {
		explainJob(out, job)
	}
	explainProblems(out, p.Catalog, colors.status(report.StateWarning), cell.Warnings)
	explainProblems(out, p.Catalog, colors.status(report.StateRefused), cell.Refused)
	return out.Flush()
}

func findCell(p *plan.Plan, selector string) (*plan.Cell, error) {
	wanted, err := app.ParseSelector(p.Catalog, "--explain", selector)
	if err != nil {
		return nil, err
	}
	cells := p.Cells
	for axis := range spec.AxisCount {
		if wanted[axis] == "" {
			continue
		}
		matching := slices.DeleteFunc(slices.Clone(cells), func(cell *plan.Cell) bool { return cell.Axes[axis] != wanted[axis] })
		if len(matching) == 0 {
			return nil, diag.Usage("--explain: the matrix has no such cell with %s=%s", axis, wanted[axis]).WithFix("%s is %s", axis, valuesOn(cells, axis))
		}
		cells = matching
	}
	// A cell cannot be named by an axis that it lacks, so one that lacks all the open axes is meant.
	varying := plan.VaryingAxes(cells)
	if i := slices.IndexFunc(cells, func(cell *plan.Cell) bool { return cell.Axes.Only(varying) == spec.Axes{} }); i >= 0 {
		return cells[i], nil
	}
	var open []string
	for axis := range spec.AxisCount {
		if varying.Has(axis) {
			open = append(open, fmt.Sprintf("%s (%s)", axis, valuesOn(cells, axis)))
		}
	}
	return nil, diag.Usage("--explain: %d cells match", len(cells)).WithFix("also name %s", strings.Join(open, ", "))
}

func valuesOn(cells []*plan.Cell, axis spec.Axis) string {
	values := make([]string, len(cells))
	for i, cell := range cells {
		values[i] = cmp.Or(cell.Axes[axis], "absent")
	}
	slices.Sort(values)
	return strings.Join(plan.Abridge(slices.Compact(values), 2*maxValuesShown), " or ")
}

func explainJob(w io.Writer, job *plan.Job) {
	fmt.Fprintf(w, "\njob %s\n", job.ID)
	var options []string
	for _, option := range job.Recipe.Options {
		options = append(options, option.Key+"="+job.Option(option.Key))
	}
	prefix, compiler := job.Prefix, "gcc "+job.Compiler.GCC
	if job.Spec.Module != nil {
		prefix, compiler = "", "" // modules go by their kernel
	}
	var rows [][]string
	for _, row := range [][2]string{
		{"built for", job.Axes.String()}, {"package", shippedPackage(job)}, {"prefix", prefix}, {"compiler", compiler},
		{"options", strings.Join(options, " ")}, {"needs", strings.Join(job.Needs(), " ")},
	} {
		if row[1] != "" {
			rows = append(rows, []string{"  " + row[0], row[1]})
		}
	}
	printTable(w, rows, nil)
}

func explainProblems(w io.Writer, catalog *spec.Catalog, label string, problems []*plan.Problem) {
	groups, _ := report.GroupByPlace(problems, math.MaxInt)
	for _, group := range groups {
		fmt.Fprintf(w, "\n%s: %s: %s\n", group.Pos, label, group.Reason)
		rows := [][]string{{"  for", scopeOf(group, 0)}, {"  fix", group.Fix()}}
		if i := slices.IndexFunc(catalog.Rules, func(rule spec.Rule) bool { return rule.ID == group.Rule }); i >= 0 {
			rule := catalog.Rules[i]
			rows = append(rows, []string{"  rule", fmt.Sprintf("%s (%s): %s", rule.ID, rule.Grade, rule.When)}, []string{"  source", rule.Source})
		}
		printTable(w, rows, nil)
	}
}
