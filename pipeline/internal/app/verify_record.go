package app

import (
	"fmt"
	"slices"
	"time"

	"gdrstack/pipeline/internal/plan"
	"gdrstack/pipeline/internal/report"
)

// A verifyRecord keeps a verify in its build's report.
type verifyRecord struct {
	// outDir is empty if it holds no report that can be read, which the verify itself refuses.
	outDir string
	report.Verify
	// built holds the ids of the build's jobs.
	built []string
}

// startRecord puts an unfinished verify in the place of the last one, so that no earlier pass outlives a kill.
func startRecord(outDir string, opt VerifyOptions) (*verifyRecord, error) {
	r, err := report.Read(outDir)
	if err != nil {
		return &verifyRecord{}, nil //nolint:nilerr // a fault in the stack is reported first
	}
	record := &verifyRecord{outDir: outDir, Verify: report.Verify{
		Started: time.Now(), Build: r.Digest(), FailedEarlier: r.Verify.Failing(), FailedWith: r.Verify.MustRepeat(), Results: []report.Check{},
		Asked: opt.asked(),
	}}
	for _, job := range r.Jobs {
		record.built = append(record.built, job.ID)
	}
	r.Verify = &record.Verify
	return record, r.Write(outDir)
}

// noteScope records whether --only leaves out any of the build.
func (record *verifyRecord) noteScope(planned *plan.Plan) {
	if len(record.Asked.Only) == 0 {
		return
	}
	jobs, _ := planned.Only(record.Asked.Only) // the verify reports a wrong name
	record.Partial = slices.ContainsFunc(record.built, func(id string) bool {
		return !slices.ContainsFunc(jobs, func(job *plan.Job) bool { return job.ID == id })
	})
}

// finish records how the verify ended.
func (record *verifyRecord) finish(results []Check, failure error) error {
	if record.outDir == "" {
		return nil
	}
	user, _ := loadSettings() // a fault in them is the failure
	record.Finished, record.Passed = time.Now(), failure == nil
	if record.Passed && !record.Partial {
		record.FailedWith = slices.DeleteFunc(record.FailedWith, func(name string) bool { return slices.Contains(record.Asked.Names(), name) })
	}
	record.FailedEarlier = record.FailedEarlier && record.Passed && (record.Partial || len(record.FailedWith) > 0)
	if failure != nil {
		record.Error = user.Redact(failure.Error())
	}
	for _, result := range results {
		check := report.Check{
			Node: result.Node, Job: result.Job, Check: result.Check, Passed: result.Passed, Verdict: string(result.Verdict),
			Detail: user.Redact(result.Detail), Skipped: result.Skipped, Console: result.Console,
		}
		for _, line := range result.Output {
			check.Output = append(check.Output, user.Redact(line))
		}
		record.Results = append(record.Results, check)
	}
	r, err := report.Read(record.outDir)
	if err != nil {
		return err
	}
	if r.Digest() != record.Build {
		return fmt.Errorf("the build in %s changed while it was verified; verify it again", record.outDir)
	}
	r.Verify = &record.Verify
	return r.Write(record.outDir)
}
