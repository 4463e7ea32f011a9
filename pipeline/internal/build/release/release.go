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
	"sync"

	"golang.org/x/sync/errgroup"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/base/digest"
	"gdrstack/pipeline/internal/build/meta"
	"gdrstack/pipeline/internal/build/modules"
	"gdrstack/pipeline/internal/build/packaging"
	"gdrstack/pipeline/internal/build/relocate"
	"gdrstack/pipeline/internal/build/userspace"
	"gdrstack/pipeline/internal/engine"
	"gdrstack/pipeline/internal/input/container"
	"gdrstack/pipeline/internal/input/provision"
	"gdrstack/pipeline/internal/input/stock"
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
	Log    func(*plan.Job) Log
	Survey Survey
}

// A Release is a plan with its inputs pinned and its releases counted.
type Release struct {
	Plan *plan.Plan
	// Jobs come after those that they use. One that could not be pinned has Err set.
	Jobs  []*packaging.Job
	Metas []*meta.Package

	byID map[string]*packaging.Job
	logs map[*packaging.Job]Log
	// jobFaults holds the parts of each job's Err.
	jobFaults map[*packaging.Job][]error
}

// Pin fails for a fault in the user's files, a stale lock, a missing engine, or as its survey says.
// Otherwise an input that is out of reach fails only the jobs that need it.
func Pin(ctx context.Context, session *provision.Session, p *plan.Plan, opt Options) (*Release, error) {
	if opt.Key != nil {
		session.Ledger.UseKey(opt.Key.Fingerprint())
	}
	if !session.Pinner.Online() {
		opt.Survey = NoSurvey
	}
	r := newRelease(p, opt)
	s := &survey{Release: r, session: session, mode: opt.Survey}
	var driverFaults []error
	var choosing sync.WaitGroup
	if opt.Survey != NoSurvey {
		choosing.Go(func() { driverFaults, s.refusedDrivers = stock.ChooseDrivers(ctx, session, p, opt.Jobs) })
	}
	r.eachFaultless(func(job *packaging.Job) (faults []error) {
		job.Inputs, faults = session.Gather(ctx, job.Job, r.logs[job])
		return faults
	})
	choosing.Wait()
	for _, job := range r.Jobs {
		r.fail(job, describe(session, job))
	}
	var metaErr error
	r.Metas, metaErr = meta.ForPlan(p, session.Pinner)

	for _, fault := range driverFaults {
		s.nodesLack(fault, "", false)
	}
	if opt.Survey != NoSurvey && opt.Survey != PartOfStack && r.fatal() == nil && metaErr == nil {
		s.run(ctx)
	}
	if err := cmp.Or(ctx.Err(), r.fatal(), metaErr); err != nil && (opt.Survey == NoSurvey || ctx.Err() != nil) {
		return nil, err
	} else if err != nil || s.stops() {
		return nil, errors.Join(s.report(), metaErr)
	}
	early := s.report()
	if early != nil && opt.Survey != NoSurvey {
		session.Fetcher.Noticef("%v\nthe jobs that need none of that go on", early)
	}

	r.eachFaultless(func(job *packaging.Job) []error { return session.PinPackages(ctx, job.Inputs, r.logs[job]) })
	releases := newCounter(session.Ledger, opt.After)
	for _, job := range r.Jobs {
		if len(r.jobFaults[job]) == 0 {
			r.fail(job, count(releases, job))
		}
		if job.Err = errors.Join(r.jobFaults[job]...); job.Inputs != nil && job.Inputs.System == nil {
			// They are half made.
			job.Inputs, job.Packager = nil, nil
		}
	}
	if err := cmp.Or(ctx.Err(), r.fatal()); err != nil {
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

func newRelease(p *plan.Plan, opt Options) *Release {
	r := &Release{Plan: p, byID: map[string]*packaging.Job{}, logs: map[*packaging.Job]Log{}, jobFaults: map[*packaging.Job][]error{}}
	for _, planned := range opt.Jobs {
		job := &packaging.Job{Job: planned, Stack: p.Stack}
		for _, used := range planned.Uses {
			job.Used = append(job.Used, r.byID[used.Job.ID])
		}
		r.Jobs, r.byID[job.ID], r.logs[job] = append(r.Jobs, job), job, new(strings.Builder)
		if opt.Log != nil {
			r.logs[job] = opt.Log(planned)
		}
	}
	return r
}

// eachFaultless takes each job that has no fault yet through a step, side by side.
func (r *Release) eachFaultless(step func(*packaging.Job) []error) {
	var group errgroup.Group
	group.SetLimit(container.AtOnce)
	faults := make([][]error, len(r.Jobs))
	for i, job := range r.Jobs {
		if faults[i] = r.jobFaults[job]; len(faults[i]) == 0 {
			group.Go(func() error {
				faults[i] = step(job)
				return nil
			})
		}
	}
	_ = group.Wait() // each job has its own faults
	for i, job := range r.Jobs {
		r.jobFaults[job] = faults[i]
	}
}

func (r *Release) fail(job *packaging.Job, err error) {
	if err != nil {
		r.jobFaults[job] = append(r.jobFaults[job], err)
	}
}

// faults returns those of the jobs.
func (r *Release) faults() *faultList {
	faults := new(faultList)
	for _, job := range r.Jobs {
		for _, err := range r.jobFaults[job] {
			if !errors.Is(err, ErrSkipped) {
				faults.add(err, job.ID, r.logs[job])
			}
		}
	}
	return faults
}

// fatal returns the faults that leave no job worth building: those in the user's files, and a missing engine.
func (r *Release) fatal() error {
	var faults faultList
	for _, job := range r.Jobs {
		for _, err := range r.jobFaults[job] {
			if diag.IsInput(err) || errors.Is(err, engine.ErrNoEngine) {
				faults.add(err, "", nil)
			}
		}
	}
	return faults.Err()
}

// describe reads how a job is packed, which needs none of its packages.
func describe(session *provision.Session, job *packaging.Job) (err error) {
	if job.Inputs == nil {
		return nil
	}
	if job.Spec.Module != nil {
		job.Packager, err = modules.New(job, session.Project)
	} else {
		job.Packager = userspace.New(job)
	}
	job.UnreleasedBase() // for the faults of its licence
	return cmp.Or(job.Inputs.Err(), err)
}

// packagingOf returns what is hashed of a job beside its compile.
func packagingOf(job *packaging.Job) digest.Job {
	return digest.Job{Compression: job.Distro.Compression, Base: packaging.HashedPackage(job.UnreleasedBase()), Packaging: job.Packager.Describe()}
}

// count renders a pinned job, and works out its digests and its release.
func count(releases counter, job *packaging.Job) error {
	in := job.Inputs
	hashed := packagingOf(job)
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
	job.Script, job.Core = in.Compile(in.Given()), in.Core(in.Given())
	compile.System, compile.Source, compile.Script = in.System.Key(), in.Source.Digest, job.Script
	if job.Core != nil {
		compile.Script = job.Core.Configure + job.Core.Make + job.Core.Rest + relocate.Version
	}
	job.CompileKey = compile.Key()
	if err := in.Err(); err != nil {
		return err
	}
	inputs := hashed.Inputs()
	job.Digest = inputs.Sum()
	releases.job(job, inputs)
	return nil
}

// Job returns the job with an id, or nil if this release leaves it out.
func (r *Release) Job(id string) *packaging.Job { return r.byID[id] }

// Unpinned returns the errors of jobs whose inputs could not be pinned.
func (r *Release) Unpinned() error { return r.faults().Err() }
