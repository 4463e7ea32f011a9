package report

import (
	"encoding/xml"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"gdrstack/pipeline/internal/plan"
	"gdrstack/pipeline/internal/testkit/testenv"
)

var sampleStart = time.Date(2026, 3, 1, 8, 0, 0, 0, time.UTC)

// sample returns a report of two CUDA releases on each of some kernels, with jobs that ended in every way.
func sample(kernels int) *Report {
	r := &Report{Format: Format, Stack: "site", Gdrstack: "test", Key: strings.Repeat("AB12", 10), Started: sampleStart, Finished: sampleStart.Add(time.Hour)}
	add := func(component, version, kind, tag string, axes map[string]string, status Status) *Job {
		id := fmt.Sprintf("%s-%s-%s-rocky9-amd64", component, version, tag)
		job := Job{ID: id, Component: component, Version: version, Kind: kind, Axes: axes, Status: status, Log: "logs/" + id + ".log"}
		if status != Skipped {
			job.Started = sampleStart.Add(time.Duration(len(r.Jobs)%40) * time.Minute)
			job.Finished = job.Started.Add(time.Duration(1+len(r.Jobs)%17) * time.Minute)
		}
		if status.OK() {
			job.Checks = []string{"has CUDA", "every file is in a package"}
			job.Packages = []Package{{Name: "site-" + id, Version: version, Release: "1", Format: "rpm", Path: "packages/rocky9/" + id + ".rpm", Size: 1 << 20, SHA256: strings.Repeat("0f", 32)}}
		}
		r.Jobs = append(r.Jobs, job)
		return &r.Jobs[len(r.Jobs)-1]
	}
	old, current := map[string]string{"distro": "rocky9", "cuda": "12.4"}, map[string]string{"distro": "rocky9", "cuda": "12.8"}
	broken := add("ucx", "1.18.1", "library", "cuda12.4", old, Failed)
	broken.Error, broken.Excerpt = "compile: exit status 2", []string{"cuda_md.c:12:3: error: unknown type name"}
	skipped := add("openmpi", "5.0.7", "library", "cuda12.4", old, Skipped)
	skipped.Error, skipped.Needs = "not built: it needs "+r.Jobs[0].ID, []string{r.Jobs[0].ID}
	add("ucx", "1.18.1", "library", "cuda12.8", current, Built)
	add("openmpi", "5.0.7", "library", "cuda12.8", current, Cached)
	add("openmpi", "4.1.8", "library", "cuda12.8", current, Built)
	r.Refused = Problems{{Component: "openmpi", Version: "4.1.8", Axes: plan.AxesOf(old), Reason: "this pair is known not to build", Fix: "use a newer CUDA", Rule: "pair"}}
	r.Warnings = Problems{{Axes: plan.AxesOf(current), Reason: "cuda 12.8 is newer than the driver"}}
	for i := range kernels {
		kernel := fmt.Sprintf("5.14.0-%d.el9.x86_64", 100+i)
		module := add("gdrcopy", "2.5.2", "module", "k"+kernel, map[string]string{"distro": "rocky9", "kernel": kernel}, Built).ID
		axes := func(cuda string) map[string]string {
			return map[string]string{"distro": "rocky9", "arch": "amd64", "kernel": kernel, "cuda": cuda}
		}
		r.Cells = append(r.Cells,
			Cell{Axes: axes("12.8"), Jobs: []string{r.Jobs[2].ID, r.Jobs[3].ID, r.Jobs[4].ID, module}},
			Cell{Axes: axes("12.4"), Jobs: []string{r.Jobs[0].ID, r.Jobs[1].ID, module}, Refused: []int{0}})
	}
	return r
}

const markup = "</pre></title></script><img class=planted src=x>\"'><b class=planted>]]> & | [a](b) ```"

// marked returns a sample with markup in every text that comes from a user or a compiler.
func marked() *Report {
	r := sample(2)
	r.Stack, r.Shard, r.Error, r.Engine = markup, markup, markup, &Engine{Name: markup}
	job := &r.Jobs[0]
	job.ID, job.Component, job.Version, job.Kind, job.Prefix, job.Error = markup, markup, markup, markup, markup, markup
	job.Excerpt, job.Checks, job.Providers = []string{"```", markup, "\x1b[31m\x00\xff"}, []string{markup}, map[string]string{markup: markup}
	job.Log, job.Packages = "javascript:a#b?c.log", []Package{{Name: markup, Path: "../outside"}}
	r.Cells[1].Jobs[0], r.Cells[1].Axes["kernel"] = markup, markup
	r.Refused[0].Reason, r.Refused[0].Fix, r.Warnings[0].Reason = markup, markup, markup
	return r
}

func written(t testing.TB, r *Report, name string) string {
	t.Helper()
	dir := t.TempDir()
	testenv.Must(t, r.Write(dir))
	data, err := os.ReadFile(filepath.Join(dir, name))
	testenv.Must(t, err)
	return string(data)
}

func wantAll(t *testing.T, text string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			t.Errorf("%q is missing from:\n%.4000s", want, text)
		}
	}
}

func TestSummary(t *testing.T) {
	wantAll(t, written(t, sample(2), MarkdownFile),
		"## site: 1 of 7 jobs failed\n", "4 built, 1 cached, 1 failed, 1 skipped, 1 refused; 5 packages in 1h0m0s.",
		"```text\ncompile: exit status 2\ncuda_md.c:12:3: error: unknown type name\n```\n",
		"Every cell has arch=amd64.", "| distro | kernel | cuda | gdrcopy 2.5.2 | openmpi | ucx 1.18.1 |\n",
		"| rocky9 | 5.14.0-100.el9.x86\\_64 | 12.4 | module built | 5.0.7 skipped, 4.1.8 refused | failed |\n",
		"- openmpi 4.1.8: this pair is known not to build. Fix: use a newer CUDA\n")
}

func TestSummaryOfALargeMatrixIsShortAndShowsFailures(t *testing.T) {
	text := written(t, sample(200), MarkdownFile)
	wantAll(t, text, "See report.html for 340 more cells.")
	if rows := strings.Count(text, "| failed |\n"); rows != summaryRows {
		t.Errorf("%d rows show the failure, want %d", rows, summaryRows)
	}
}

func TestSummaryKeepsMarkupAsText(t *testing.T) {
	fence := ""
	for line := range strings.Lines(written(t, marked(), MarkdownFile)) {
		line = strings.TrimSpace(line)
		switch {
		case fence != "" && strings.HasPrefix(line, fence):
			fence = ""
		case fence == "" && strings.HasPrefix(line, "```"):
			fence = strings.TrimSuffix(line, "text")
		case fence == "" && strings.ContainsAny(strings.NewReplacer(`\<`, "", `\[`, "", "\\`", "").Replace(line), "<[`"):
			t.Errorf("live markup outside a code block: %s", line)
		}
	}
	if fence != "" {
		t.Error("a code block is left open")
	}
}

func TestJobsOfOtherShardsAreNotCalledBuilt(t *testing.T) {
	r := sample(1)
	r.Jobs = r.Jobs[2:3]
	wantAll(t, written(t, r, HTMLFile), "site: 1 job passed", "3 jobs left to another run")
}

func TestAFailedOutputIsNoPass(t *testing.T) {
	r := &Report{Stack: "site", Jobs: sample(0).Jobs[2:], Error: "no space left on device"}
	wantAll(t, written(t, r, HTMLFile), "the output could not be written", r.Error)
	wantAll(t, written(t, r, MarkdownFile), "the output could not be written", r.Error)
	wantAll(t, written(t, r, JUnitFile), `<testsuites name="site" tests="4" failures="1"`, r.Error)
}

func TestJUnit(t *testing.T) {
	wantAll(t, written(t, sample(2), JUnitFile),
		`<testsuites name="site" tests="8" failures="1" errors="0" time="3600.000">`,
		`<testsuite name="openmpi" tests="4" failures="0" errors="0" skipped="2"`,
		`<testcase name="ucx-1.18.1-cuda12.4-rocky9-amd64" classname="site.ucx" time="60.000">`,
		`<skipped message="refused: this pair is known not to build">use a newer CUDA</skipped>`)

	text := written(t, marked(), JUnitFile)
	var read junitSuites
	testenv.Must(t, xml.Unmarshal([]byte(text), &read))
	if first := read.Suites[0].Cases[0]; first.Name != markup || !strings.Contains(first.Failure.Text, "\n"+markup+"\n") {
		t.Errorf("the text changed on its way: %+v", first)
	}
}

func BenchmarkWrite10000Cells(b *testing.B) {
	r, dir := sample(5000), b.TempDir()
	for b.Loop() {
		testenv.Must(b, r.Write(dir))
	}
}
