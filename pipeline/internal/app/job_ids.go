package app

import (
	"slices"
	"strings"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/plan"
)

// JobIDs returns the ids of the stack's jobs.
func JobIDs(env Env) ([]string, error) {
	_, planned, err := env.plan()
	if err != nil {
		return nil, err
	}
	return idsOf(planned.Jobs), nil
}

func idsOf(jobs []*plan.Job) []string {
	ids := make([]string, len(jobs))
	for i, job := range jobs {
		ids[i] = job.ID
	}
	slices.Sort(ids)
	return ids
}

const maxJobsNamed = 8

func findJob(planned *plan.Plan, id string) (*plan.Job, error) {
	var started []*plan.Job
	for _, job := range planned.Jobs {
		if job.ID == id {
			return job, nil
		}
		if strings.HasPrefix(job.ID, id) {
			started = append(started, job)
		}
	}
	switch len(started) {
	case 1:
		return started[0], nil
	case 0:
		err := diag.Usage("the stack has no job %q", id)
		if len(planned.Jobs) == 0 {
			return nil, err.WithFix("gdrstack plan says why it has none")
		}
		// Only a few are named, so those that start most like the id come first.
		ids := idsOf(planned.Jobs)
		slices.SortStableFunc(ids, func(a, b string) int { return sharedStart(b, id) - sharedStart(a, id) })
		return nil, err.WithFix("use one of: %s", diag.SomeInLine(ids, maxJobsNamed))
	}
	return nil, diag.Usage("%d jobs start with %q", len(started), id).WithFix("use one of: %s", diag.SomeInLine(idsOf(started), maxJobsNamed))
}

func sharedStart(a, b string) (length int) {
	for length < min(len(a), len(b)) && a[length] == b[length] {
		length++
	}
	return length
}
