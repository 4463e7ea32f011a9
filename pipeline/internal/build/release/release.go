// Package release pins the inputs of a plan's jobs and counts their releases.
// It compiles nothing, so that a stale lock or a fault in a recipe shows at once.
package release

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/base/digest"
	"gdrstack/pipeline/internal/build/meta"
	"gdrstack/pipeline/internal/build/modules"
	"gdrstack/pipeline/internal/build/packaging"
	"gdrstack/pipeline/internal/build/userspace"
	"gdrstack/pipeline/internal/engine/connect"
	"gdrstack/pipeline/internal/input/container"
	"gdrstack/pipeline/internal/input/provision"
	"gdrstack/pipeline/internal/pkgfmt/sign"
	"gdrstack/pipeline/internal/plan"
	"gdrstack/pipeline/internal/repo"
)

// ErrSkipped is wrapped by the error of a job that was never tried.
var ErrSkipped = errors.New("not built")

// Needs returns the error of a job that is skipped because another failed.
func Needs(failed *packaging.Job) error { return fmt.Errorf("%w: it needs %s", ErrSkipped, failed.ID) }

// A Log takes what a job's containers print, and gives it back.
type Log interface {
	io.Writer
	fmt.Stringer
}

// Options say what to pin.
type Options struct {
	// Jobs are some of the plan's, with all that they use.
	Jobs []*plan.Job
	// Key is the configured signing key, or nil.
	Key *sign.Key
	// After holds the packages of the repositories that the releases must follow.
	After []repo.Released
	// Log, if set, gives each job its log. Otherwise logs are kept in memory.
	Log func(*plan.Job) Log
}

// A Release is a plan with its inputs pinned and its releases counted.
type Release struct {
	Plan *plan.Plan
	// Jobs come after those that they use. One that could not be pinned has Err set.
	Jobs  []*packaging.Job
	Metas []*meta.Package

	byID map[string]*packaging.Job
	logs map[*packaging.Job]Log
}

// pinsAtOnce bounds the package managers that run side by side.
const pinsAtOnce = 4

// Pin fails for a fault in the user's files, a stale lock or a missing engine.
// An input that is out of reach fails only the jobs that need it.
func Pin(ctx context.Context, session *provision.Session, p *plan.Plan, opt Options) (*Release, error) {
	if opt.Key != nil {
		session.Ledger.UseKey(opt.Key.Fingerprint())
	}
	if opt.Log == nil {
		opt.Log = func(*plan.Job) Log { return new(strings.Builder) }
	}
	r := &Release{Plan: p, byID: map[string]*packaging.Job{}, logs: map[*packaging.Job]Log{}}
	var group errgroup.Group
	group.SetLimit(pinsAtOnce)
	for _, planned := range opt.Jobs {
		job, log := &packaging.Job{Job: planned, Stack: p.Stack}, opt.Log(planned)
		for _, used := range planned.Uses {
			job.Used = append(job.Used, r.byID[used.Job.ID])
		}
		r.Jobs, r.byID[job.ID], r.logs[job] = append(r.Jobs, job), job, log
		group.Go(func() error {
			job.Inputs, job.Err = session.Inputs(ctx, planned, log)
			return nil
		})
	}
	_ = group.Wait() // each job has its own error

	var faults []error
	releases := newCounter(session.Ledger, opt.After)
	for _, job := range r.Jobs {
		if job.Err == nil {
			job.Err = count(session, releases, job)
		}
		if diag.IsInput(job.Err) || errors.Is(job.Err, connect.ErrNoEngine) {
			faults = append(faults, job.Err)
		}
	}
	if err := errors.Join(ctx.Err(), distinct(faults)); err != nil {
		return nil, err
	}
	var err error
	if r.Metas, err = meta.ForPlan(p, session.Pinner); err != nil {
		return nil, err
	}
	for _, m := range r.Metas {
		releases.meta(m)
	}
	if err := session.Ledger.Refusal(); err != nil {
		return nil, err
	}
	if changes := session.Ledger.Changes(); session.Pinner.Locked() && len(changes) > 0 {
		return nil, session.Ledger.Stale(changes...)
	}
	return r, nil
}

// count renders a pinned job, and works out its digests and its release.
func count(session *provision.Session, releases counter, job *packaging.Job) (err error) {
	in := job.Inputs
	hashed := digest.Job{Compression: job.Distro.Compression}
	compile := &hashed.Compile
	for i, used := range job.Used {
		if used.Err != nil {
			return Needs(used)
		}
		compile.Uses = append(compile.Uses, job.Uses[i].Alias, used.CompileKey)
		hashed.Uses = append(hashed.Uses, used.Digest)
	}
	for _, patch := range in.Patches {
		compile.Patches = append(compile.Patches, patch.SHA256)
	}
	for _, input := range slices.Sorted(maps.Keys(in.Trees)) {
		compile.Trees = append(compile.Trees, in.Trees[input].Mount, in.Trees[input].Key())
	}
	job.Script = in.CompileScript()
	compile.System, compile.Source, compile.Script = in.System.Key(), in.Source.Digest, job.Script
	job.CompileKey = compile.Key()

	if job.Spec.Module != nil {
		job.Packager, err = modules.New(job, session.Project)
	} else {
		job.Packager = userspace.New(job)
	}
	hashed.Base = packaging.HashedPackage(job.UnreleasedBase())
	if err = cmp.Or(in.Err(), err); err != nil {
		return err
	}
	hashed.Packaging = job.Packager.Describe()
	inputs := hashed.Inputs()
	job.Digest = inputs.Sum()
	releases.job(job, inputs)
	return nil
}

// Job returns the job with an id, or nil if this release leaves it out.
func (r *Release) Job(id string) *packaging.Job { return r.byID[id] }

// Unpinned returns the errors of jobs whose inputs could not be pinned.
func (r *Release) Unpinned() error {
	var errs []error
	for _, job := range r.Jobs {
		if job.Err != nil && !errors.Is(job.Err, ErrSkipped) {
			errs = append(errs, container.WithLog(job.Err, r.logs[job]))
		}
	}
	return distinct(errs)
}

func distinct(errs []error) error {
	var kept []error
	seen := map[string]bool{}
	for _, err := range errs {
		if !seen[err.Error()] {
			seen[err.Error()] = true
			kept = append(kept, err)
		}
	}
	return errors.Join(kept...)
}
