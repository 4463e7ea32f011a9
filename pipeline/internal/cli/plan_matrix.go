package cli

import (
	"bufio"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"gdrstack/pipeline/internal/plan"
	"gdrstack/pipeline/internal/report"
	"gdrstack/pipeline/internal/spec"
)

// Past these sizes a list stops being read.
const (
	maxMatrixRows = 500
	maxJobRows    = 60
)

// What the matrix says of one component version in one cell.
const (
	statusOK      = "ok"
	statusWarning = "warning"
	statusPartly  = "partly"
	statusRefused = "refused"
	statusNoJob   = "-"
)

// A listedVersion is a column of the matrix. Its version is empty when it follows an axis.
type listedVersion struct{ component, version string }

func listedVersions(stack *spec.Stack) []listedVersion {
	var listed []listedVersion
	for _, entry := range stack.Components {
		for _, component := range entry.Value {
			if len(component.Version) == 0 {
				listed = append(listed, listedVersion{component: entry.Key})
			}
			for _, version := range component.Version {
				listed = append(listed, listedVersion{entry.Key, version.Value})
			}
		}
	}
	return listed
}

func (l listedVersion) is(component, version string) bool {
	return component == l.component && (l.version == "" || version == l.version)
}

func (l listedVersion) status(cell *plan.Cell) string {
	built := slices.ContainsFunc(cell.Jobs, func(job *plan.Job) bool { return l.is(job.Recipe.Name, job.Version) })
	refused := slices.ContainsFunc(cell.Refused, func(r *plan.Refusal) bool { return l.is(r.Component, r.Version) })
	switch {
	case built && refused:
		return statusPartly
	case refused:
		return statusRefused
	case !built:
		return statusNoJob
	case slices.ContainsFunc(cell.Warnings, func(w *plan.Warning) bool { return l.is(w.Component, w.Version) }):
		return statusWarning
	}
	return statusOK
}

func (a *program) printPlan(p *plan.Plan, jobs []*plan.Job) error {
	out := bufio.NewWriter(a.stdout)
	printMatrix(out, p, paletteFor(a.stdout))
	fmt.Fprintln(out)
	printJobs(out, jobs)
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

// varyingAxes returns the axes on which cells differ.
func varyingAxes(cells []*plan.Cell) (varying spec.AxisSet) {
	for _, cell := range cells {
		for axis := range spec.AxisCount {
			if cell.Axes[axis] != cells[0].Axes[axis] {
				varying = varying.With(axis)
			}
		}
	}
	return varying
}

func printMatrix(w io.Writer, p *plan.Plan, colors palette) {
	varying, listed := varyingAxes(p.Cells), listedVersions(p.Stack)
	if shared := p.Cells[0].Axes.Only(^varying).String(); shared != "" {
		fmt.Fprintf(w, "%s\n\n", shared)
	}
	row := func(ofAxis func(spec.Axis) string, ofVersion func(listedVersion) string) (texts []string) {
		for axis := range spec.AxisCount {
			if varying.Has(axis) {
				texts = append(texts, ofAxis(axis))
			}
		}
		for _, l := range listed {
			texts = append(texts, ofVersion(l))
		}
		return texts
	}
	// Versions get a header line of their own, which keeps the columns narrow.
	rows := [][]string{
		row(spec.Axis.String, func(l listedVersion) string { return l.component }),
		row(func(spec.Axis) string { return "" }, func(l listedVersion) string { return l.version }),
	}
	if strings.Join(rows[1], "") == "" {
		rows = rows[:1]
	}
	for _, cell := range p.Cells[:min(len(p.Cells), maxMatrixRows)] {
		rows = append(rows, row(
			func(axis spec.Axis) string { return orDash(cell.Axes[axis]) },
			func(l listedVersion) string { return l.status(cell) },
		))
	}
	printTable(w, rows, colors.status)
	if more := len(p.Cells) - maxMatrixRows; more > 0 {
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

// printTable aligns columns by their plain text, and then lets paint, if any, color them.
func printTable(w io.Writer, rows [][]string, paint func(string) string) {
	var widths []int
	for _, row := range rows {
		for i, text := range row {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], utf8.RuneCountInString(text))
		}
	}
	for _, row := range rows {
		var line strings.Builder
		for i, text := range row {
			gap := strings.Repeat(" ", widths[i]-utf8.RuneCountInString(text)+2)
			if paint != nil {
				text = paint(text)
			}
			line.WriteString(text + gap)
		}
		fmt.Fprintln(w, strings.TrimRight(line.String(), " "))
	}
}

func orDash(text string) string {
	if text == "" {
		return "-"
	}
	return text
}
