package report

import (
	"slices"
	"strings"
	"time"

	"gdrstack/pipeline/internal/base/digest"
)

// A Verify is the record of the last gdrstack verify of a build.
type Verify struct {
	Started time.Time `json:"started"`
	// Finished is zero while it runs, and after it was killed.
	Finished time.Time `json:"finished,omitzero"`
	// Build is the [Report.Digest] of what it tested.
	Build string `json:"build"`
	Asked Asked  `json:"asked"`
	// Partial says that --only left out some of the build's jobs.
	Partial bool `json:"partial,omitempty"`
	Passed  bool `json:"passed"`
	// FailedEarlier says that an earlier run failed, and that no whole one with the flags of FailedWith has passed since.
	FailedEarlier bool `json:"failed_earlier,omitempty"`
	// FailedWith holds the [Asked.Names] of earlier runs in which a check failed, until a whole run passes with them.
	FailedWith []string `json:"failed_with,omitempty"`
	Error      string   `json:"error,omitempty"`
	Results    []Check  `json:"results"`
}

// Asked holds the flags of a verify.
type Asked struct {
	Boot    bool     `json:"boot"`
	DKMS    bool     `json:"dkms"`
	Node    bool     `json:"node"`
	Upgrade bool     `json:"upgrade"`
	Cluster bool     `json:"cluster"`
	Only    []string `json:"only,omitempty"`
	// NodeImage says that the node images were booted.
	NodeImage bool `json:"node_image,omitempty"`
	// UpgradeFrom is the repository that the upgrade started from.
	UpgradeFrom string `json:"upgrade_from,omitempty"`
}

// Names returns the kinds of test that were asked for, as a stack requires them.
func (a Asked) Names() (names []string) {
	for i, asked := range []bool{a.Boot, a.DKMS, a.Node, a.Upgrade, a.Cluster, a.NodeImage} {
		if asked {
			names = append(names, []string{"boot", "dkms", "node", "upgrade", "cluster", "node-image"}[i])
		}
	}
	return names
}

// A Check is the result of one check on one kind of node.
type Check struct {
	Node  string `json:"node"`
	Job   string `json:"job,omitempty"`
	Check string `json:"check"`
	// Passed is also true for a skipped check.
	Passed  bool     `json:"passed"`
	Verdict string   `json:"verdict,omitempty"`
	Detail  string   `json:"detail,omitempty"`
	Output  []string `json:"output,omitempty"`
	Skipped bool     `json:"skipped,omitempty"`
	// Console is the log of the guest that it ran in.
	Console string `json:"console,omitempty"`
}

// Passed is the state of a check that was made, and held. The others are Failed and Skipped.
const Passed Status = "passed"

// State says how the check ended.
func (c Check) State() Status {
	switch {
	case !c.Passed:
		return Failed
	case c.Skipped:
		return Skipped
	}
	return Passed
}

// Title names the check and its job.
func (c Check) Title() string {
	if c.Job == "" {
		return c.Check
	}
	return c.Job + ": " + c.Check
}

// Count returns how many checks ended in a state.
func (v *Verify) Count(state Status) (n int) {
	for _, check := range v.Results {
		if check.State() == state {
			n++
		}
	}
	return n
}

// Failing reports whether a failure stands against the build. A nil record has none.
func (v *Verify) Failing() bool { return v != nil && (!v.Passed || v.FailedEarlier) }

// MustRepeat returns the kinds of test that a run needs, to clear the failure that stands. A nil record has none.
func (v *Verify) MustRepeat() []string {
	if v == nil {
		return nil
	}
	names := slices.Clone(v.FailedWith)
	if v.Count(Failed) > 0 {
		names = append(names, v.Asked.Names()...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Outcome says in a few words how it went.
func (v *Verify) Outcome() string {
	switch {
	case v.Finished.IsZero():
		return "did not finish"
	case v.Count(Failed) > 0:
		return "failed"
	case !v.Passed:
		return "ended in an error"
	case v.FailedEarlier && !v.Partial:
		return "passed, but without --" + strings.Join(v.FailedWith, " --") + ", which failed earlier"
	case v.FailedEarlier:
		return "passed only a part, after one that failed"
	case v.Partial:
		return "passed only a part"
	}
	return "passed"
}

// Digest covers the build's packages and its signing key.
func (r *Report) Digest() string {
	lines := []string{r.Key}
	for _, pkg := range r.Packages() {
		lines = append(lines, pkg.SHA256+" "+pkg.Path)
	}
	slices.Sort(lines)
	return digest.List(lines)
}

// HasEveryJob reports whether the output holds the whole stack, which a shard or a build with --only may not.
func (r *Report) HasEveryJob() bool {
	built := make(map[string]bool, len(r.Jobs))
	for _, job := range r.Jobs {
		built[job.ID] = job.Status.OK()
	}
	return !slices.ContainsFunc(r.Cells, func(cell Cell) bool {
		return slices.ContainsFunc(cell.Jobs, func(id string) bool { return !built[id] })
	})
}

// KeepVerify carries over the verify of the build before, if this one has the same packages. A build that did not
// finish also keeps a failure: the repository may still be the one that failed, and the next build may be too.
func (r *Report) KeepVerify(previous *Report, finished bool) {
	if last := previous.Verify; last != nil && (last.Build == r.Digest() || !finished && last.Failing()) {
		r.Verify = last
	}
}
