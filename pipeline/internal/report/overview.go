package report

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"gdrstack/pipeline/internal/spec"
)

// An overview is a report arranged for people. The page, the summary and the JUnit file share it.
type overview struct {
	*Report
	JobViews      []*jobView
	Failed        []*jobView
	RefusalGroups []*ProblemGroup
	WarningGroups []*ProblemGroup
	Matrix        *Matrix
	Verified      *verifyView
}

type jobView struct {
	*Job
	Anchor string
	Used   []*jobView
}

type tally struct {
	State string
	Count int
}

func newOverview(r *Report) *overview {
	o := &overview{Report: r}
	byID := make(map[string]*jobView, len(r.Jobs))
	for i := range r.Jobs {
		job := &jobView{Job: &r.Jobs[i], Anchor: "job-" + strconv.Itoa(i)}
		o.JobViews, byID[job.ID] = append(o.JobViews, job), job
		if job.Status == Failed {
			o.Failed = append(o.Failed, job)
		}
	}
	for _, job := range o.JobViews {
		for _, id := range job.Needs {
			if used := byID[id]; used != nil {
				job.Used = append(job.Used, used)
			}
		}
	}
	o.RefusalGroups, o.WarningGroups = groupByFix(r.Refused, "refusal-"), groupByFix(r.Warnings, "warning-")
	o.Matrix = o.buildMatrix(byID)
	return o
}

func appendNew(list []string, text string) []string {
	if text == "" || slices.Contains(list, text) {
		return list
	}
	return append(list, text)
}

// Verdict says in a few words how the build went.
func (o *overview) Verdict() string {
	switch skipped := o.Count(Skipped); {
	case len(o.Failed) > 0:
		return fmt.Sprintf("%d of %s failed", len(o.Failed), Counted(len(o.Jobs), "job"))
	case skipped > 0:
		return fmt.Sprintf("%d of %s did not finish", skipped, Counted(len(o.Jobs), "job"))
	case o.Error != "":
		return "the output could not be written"
	}
	verdict := Counted(len(o.Jobs), "job") + " passed"
	if o.Verify != nil {
		verdict += "; verify " + o.Verify.Outcome()
	}
	return verdict
}

// Tallies counts the jobs by their status, and the refusals.
func (o *overview) Tallies() []tally {
	var tallies []tally
	for _, status := range []Status{Built, Cached, Failed, Skipped} {
		tallies = append(tallies, tally{string(status), o.Count(status)})
	}
	return append(tallies, tally{StateRefused, len(o.Refused)})
}

func talliesText(tallies []tally) string {
	var counts []string
	for _, t := range tallies {
		counts = append(counts, fmt.Sprintf("%d %s", t.Count, t.State))
	}
	return strings.Join(counts, ", ")
}

// Took is how long the build ran.
func (o *overview) Took() string { return durationText(o.Finished.Sub(o.Started)) }

// Took is how long the job ran, or "" if it never started.
func (j *jobView) Took() string {
	if j.Started.IsZero() {
		return ""
	}
	return durationText(j.duration())
}

func (j *jobView) duration() time.Duration {
	if j.Started.IsZero() {
		return 0
	}
	return max(j.Finished.Sub(j.Started), 0)
}

func durationText(d time.Duration) string {
	if d < 10*time.Second {
		return fmt.Sprintf("%.1fs", d.Seconds())
	}
	return d.Round(time.Second).String()
}

func (j *jobView) mark() Mark {
	return Mark{
		Component: j.Component, Version: j.Version, Kind: j.Kind,
		State: string(j.Status), Reason: j.reason(), Anchor: j.Anchor,
	}
}

// reason says in one line why a job has no packages.
func (j *jobView) reason() string {
	if j.Error == "" {
		return ""
	}
	const longest = 160
	line := strings.Join(strings.Fields(j.Error), " ")
	if len(line) > longest {
		line = strings.ToValidUTF8(line[:longest], "") + "..."
	}
	return j.Component + ": " + line
}

// axesText is like spec.Axes.String, but also gives default values.
func axesText(axes spec.Axes) string {
	var words []string
	for axis, value := range axes {
		if value != "" {
			words = append(words, spec.AxisNames[axis]+"="+value)
		}
	}
	return strings.Join(words, " ")
}

// Counted returns a number with its noun, such as "1 job" or "2 jobs".
func Counted(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
