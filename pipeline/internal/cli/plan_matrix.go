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
)

// Past these sizes a list stops being read.
const (
	maxMatrixRows = 500
	maxJobRows    = 60
)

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
