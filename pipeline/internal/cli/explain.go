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
	"gdrstack/pipeline/internal/plan"
	"gdrstack/pipeline/internal/report"
	"gdrstack/pipeline/internal/spec"
)

func (a *program) explainCell(opt app.ExplainOptions) error {
	explained, err := app.Explain(a.env(), opt)
	if explained == nil {
		return err
	}
	a.noteCatalogWarnings(explained.Plan)
	cell, catalog := explained.Cell, explained.Plan.Catalog
	if a.json {
		return cmp.Or(writePlanJSON(a.stdout, explained.Jobs, cell.Refused, cell.Warnings, nil), err)
	}
	out, colors := bufio.NewWriter(a.stdout), paletteFor(a.stdout)
	fmt.Fprintln(out, cell.Axes)
	for _, job := range explained.Jobs {
		explainJob(out, job)
	}
	explainProblems(out, catalog, colors.status(report.StateWarning), cell.Warnings)
	explainProblems(out, catalog, colors.status(report.StateRefused), cell.Refused)
	return cmp.Or(out.Flush(), err)
}

func explainJob(w io.Writer, job *plan.Job) {
	fmt.Fprintf(w, "\njob %s\n", job.ID)
	var options []string
	for _, option := range job.Recipe.Options {
		options = append(options, option.Key+"="+job.Option(option.Key))
	}
	prefix, compiler := job.Prefix, "gcc "+job.Compiler.GCC
	if job.Spec.Module != nil {
		prefix, compiler = "", "" // modules install under their kernel, and use its compiler
	}
	var rows [][]string
	for _, row := range [][2]string{
		{"built for", job.Axes.String()}, {"package", shippedPackage(job)}, {"prefix", prefix}, {"compiler", compiler},
		{spec.GPUArch, job.Vars.Get(spec.GPUArch)}, {"options", strings.Join(options, " ")}, {"needs", strings.Join(job.Needs(), " ")},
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
			rows = append(rows,
				[]string{"  rule", fmt.Sprintf("%s (%s): %s", rule.ID, rule.Grade, rule.When)},
				[]string{"  source", rule.Source})
		}
		printTable(w, rows, nil)
	}
}
