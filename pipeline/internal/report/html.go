package report

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"gdrstack/pipeline/internal/base/disk"
	"gdrstack/pipeline/internal/plan"
)

// HTMLFile is the page's name in the output directory.
const HTMLFile = "report.html"

var (
	//go:embed page/report.html
	pageFiles embed.FS
	//go:embed page/report.css
	pageStyle string
	//go:embed page/report.js
	pageScript string
)

var pageTemplate = sync.OnceValue(func() *template.Template {
	funcs := template.FuncMap{
		"axes": axesText, "axesOf": plan.AxesOf, "firstCells": firstCells,
		"link": localLink, "size": disk.FormatSize, "counted": Counted,
	}
	return template.Must(template.New("report.html").Funcs(funcs).ParseFS(pageFiles, "page/report.html"))
})

const (
	// rowsPerTable lets a browser lay out only the part of the matrix that is in view.
	rowsPerTable = 200
	timelineBars = 150
	shownInFull  = 50
	// cellsPerProblem is how many of its cells a refusal or a warning names.
	cellsPerProblem = 4
)

type page struct {
	*overview
	Style      template.CSS
	Script     template.JS
	ScriptHash string

	Tables   []pageTable
	Failures []*jobView
	Bars     []bar
	// Timed counts the jobs that ran; the timeline shows the longest.
	Timed int
	Ticks []string
}

type pageTable struct {
	Rows int
	Body template.HTML
}

// A bar is a job in the timeline, in percent of the whole build.
type bar struct {
	*jobView
	Left, Width string
}

func (o *overview) html() ([]byte, error) {
	sum := sha256.Sum256([]byte(pageScript))
	p := page{
		overview: o, Style: template.CSS(pageStyle),
		Script: template.JS(pageScript), ScriptHash: base64.StdEncoding.EncodeToString(sum[:]),
	}
	p.Failures = o.Failed[:min(len(o.Failed), shownInFull)]
	for rows := range slices.Chunk(o.Matrix.Rows, rowsPerTable) {
		p.Tables = append(p.Tables, pageTable{len(rows), rowsHTML(rows)})
	}
	p.layOutTimeline()
	var out bytes.Buffer
	err := pageTemplate().Execute(&out, p)
	return out.Bytes(), err
}

// rowsHTML writes rows without the template, which takes seconds over a large matrix.
func rowsHTML(rows []Row) template.HTML {
	var out strings.Builder
	write := func(parts ...string) {
		for _, part := range parts {
			out.WriteString(part)
		}
	}
	text := template.HTMLEscapeString
	for _, row := range rows {
		write(`<tr class="row">`)
		for _, value := range row.Axes {
			write(`<th scope="row">`, text(value), "</th>")
		}
		for _, marks := range row.Marks {
			write("<td>")
			for _, m := range marks {
				write(`<a class="mark `, text(m.State), `" href="#`, m.Anchor, `">`, text(m.String()), "</a> ")
			}
			write("</td>")
		}
		write(`<td class="why">`)
		for _, reason := range row.Reasons {
			write("<div>", text(reason), "</div>")
		}
		write("</td></tr>\n")
	}
	return template.HTML(out.String())
}

func (p *page) layOutTimeline() {
	jobs := slices.DeleteFunc(slices.Clone(p.JobViews), func(job *jobView) bool { return job.Started.IsZero() })
	whole := p.Finished.Sub(p.Started)
	if p.Timed = len(jobs); whole <= 0 {
		return
	}
	slices.SortStableFunc(jobs, func(a, b *jobView) int { return cmp.Compare(b.duration(), a.duration()) })
	jobs = jobs[:min(len(jobs), timelineBars)]
	slices.SortStableFunc(jobs, func(a, b *jobView) int { return a.Started.Compare(b.Started) })
	percent := func(part time.Duration) string {
		return fmt.Sprintf("%.2f", min(max(100*float64(part)/float64(whole), 0), 100))
	}
	for _, job := range jobs {
		p.Bars = append(p.Bars, bar{job, percent(job.Started.Sub(p.Started)), percent(job.duration())})
	}
	const steps = 4
	for i := range time.Duration(steps + 1) {
		p.Ticks = append(p.Ticks, durationText(whole*i/steps))
	}
}

// A cellList is the first few cells of a problem, and whether it has others.
type cellList struct {
	Cells []string
	More  bool
}

func firstCells(group *ProblemGroup) cellList {
	cells := group.Cells()
	return cellList{cells[:min(len(cells), cellsPerProblem)], len(cells) > cellsPerProblem}
}

// localLink returns the address of a file in the output directory, and none for any other path.
func localLink(path string) string {
	if !filepath.IsLocal(path) {
		return ""
	}
	return "./" + (&url.URL{Path: path}).EscapedPath()
}
