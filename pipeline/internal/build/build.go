// Package build runs a plan's jobs: it compiles, inspects and packs each, and
// writes the output directory.
package build

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/cache"
	"gdrstack/pipeline/internal/engine/connect"
	"gdrstack/pipeline/internal/input/container"
	"gdrstack/pipeline/internal/input/provision"
	"gdrstack/pipeline/internal/pkgfmt/kmod"
	"gdrstack/pipeline/internal/pkgfmt/sign"
	"gdrstack/pipeline/internal/plan"
	"gdrstack/pipeline/internal/report"
)

// Options say what to build, and where to.
type Options struct {
	Out string
	// Only limits the build to some components and what they need.
	Only  []string
	Shard plan.Shard
	// Jobs is the number of cores to use; zero means all.
	Jobs int
	Key  *sign.Key
	// KeyConfigured is false for the key that gdrstack made up.
	KeyConfigured bool
	// Fresh, if set, takes the place of the cache for results, and the compiler cache is not used.
	Fresh *cache.Store
	// Events is called from any goroutine.
	Events func(Event)
}

// An Event is a step in a job's life.
type Event struct {
	Job string
	// Phase says what it does now. It is empty in the last event.
	Phase string
	// Ended is set in the last event.
	Ended *report.Job
}

// A Build is a plan with every input pinned and every release counted.
type Build struct {
	session *provision.Session
	plan    *plan.Plan
	opt     Options
	// results holds what steps made.
	results *cache.Store

	units []*unit
	byID  map[string]*unit
	metas []*meta
	slots *slots
	// moduleKey signs kernel modules, if the stack has one.
	moduleKey *kmod.Signer
}

// pinsAtOnce bounds the package managers that run side by side.
const pinsAtOnce = 4

// Prepare pins the inputs of the chosen jobs and counts their releases. It
// compiles nothing, so that a stale lock or a fault in a recipe shows at once.
func Prepare(ctx context.Context, session *provision.Session, p *plan.Plan, opt Options) (*Build, error) {
	jobs, err := p.Select(opt.Only, opt.Shard)
	if err != nil {
		return nil, err
	}
	if opt.Shard.Count > 0 && !opt.KeyConfigured && opt.Fresh == nil {
		return nil, diag.Usage("shards must all sign with one key, and none is configured").WithFix("make one with gdrstack keygen, and give it with --key")
	}
	b := &Build{session: session, plan: p, opt: opt, results: session.Cache, byID: map[string]*unit{}}
	if opt.Fresh != nil {
		b.results = opt.Fresh
	}
	if b.opt.Events == nil {
		b.opt.Events = func(Event) {}
	}
	if opt.KeyConfigured {
		session.Ledger.UseKey(opt.Key.Fingerprint())
	}
	for _, job := range jobs {
		u := b.newUnit(job)
		b.units, b.byID[job.ID] = append(b.units, u), u
	}

	var group errgroup.Group
	group.SetLimit(pinsAtOnce)
	for _, u := range b.units {
		group.Go(func() error {
			u.inputs, u.err = session.Inputs(ctx, u.job, u.log)
			return nil
		})
	}
	_ = group.Wait() // each unit has its own error
	var faults []error
	for _, u := range b.units {
		if u.err == nil {
			u.err = u.describe()
		}
		if diag.IsInput(u.err) || errors.Is(u.err, connect.ErrNoEngine) {
			faults = append(faults, u.err)
		}
	}
	if err := errors.Join(ctx.Err(), distinct(faults)); err != nil {
		return nil, err
	}
	if err := b.planMetas(); err != nil {
		return nil, err
	}
	if changes := session.Ledger.Changes(); session.Pinner.Locked() && len(changes) > 0 {
		return nil, session.Ledger.Stale(changes...)
	}
	return b, nil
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

// Unpinned returns the errors of jobs whose inputs could not be pinned.
func (b *Build) Unpinned() error {
	var errs []error
	for _, u := range b.units {
		if u.err != nil && !errors.Is(u.err, errSkipped) {
			errs = append(errs, container.WithLog(u.err, u.log))
		}
	}
	return distinct(errs)
}

// Run builds the jobs and writes the output. A job's failure stops only those
// that need it; the report comes back beside the error.
func (b *Build) Run(ctx context.Context) (*report.Report, error) {
	started := time.Now()
	if err := b.loadModuleKey(); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(filepath.Join(b.opt.Out, logsDir), 0o755); err != nil {
		return nil, err
	}
	// A release is on record before any package carries it.
	if ledger := b.session.Ledger; ledger.Exists() && !b.session.Pinner.Locked() && b.opt.Fresh == nil {
		changed, err := ledger.Save(b.isWhole() && b.Unpinned() == nil)
		if err != nil {
			return nil, err
		}
		if changed {
			b.session.Notice(fmt.Sprintf("updated %s; commit it", b.session.Project.LockPath()))
		}
	}

	b.slots = newSlots(b.opt.Jobs, b.units)
	var running sync.WaitGroup
	for _, u := range b.units {
		running.Go(func() { u.run(ctx) })
	}
	running.Wait()

	r := b.report(started)
	previous, err := report.Read(b.opt.Out)
	if err != nil {
		previous, err = &report.Report{}, nil // there is nothing to keep or to clear away
	}
	// Also after an interrupt, or the next run would forget them.
	if len(b.opt.Only) > 0 {
		b.keepOthers(r, previous)
	}
	if ctx.Err() == nil {
		if err = b.writeOutput(ctx, r, previous); err != nil {
			r.Error = b.session.Settings.Redact(err.Error())
		}
	}
	r.Finished = time.Now()
	if err = errors.Join(ctx.Err(), err, r.Write(b.opt.Out)); err == nil && r.Count(report.Failed) > 0 {
		err = fmt.Errorf("%d of %d jobs failed; their logs are in %s", r.Count(report.Failed), len(r.Jobs), filepath.Join(b.opt.Out, logsDir))
	}
	return r, err
}

func (b *Build) isWhole() bool { return len(b.opt.Only) == 0 && b.opt.Shard.Count == 0 }

// Results selects from the cache what another machine needs to repeat this build without compiling.
func (b *Build) Results() cache.Selection {
	selection := cache.Selection{Records: b.session.Cache.Used().Records}
	for _, u := range b.units {
		selection.Trees = append(selection.Trees, u.trees...)
	}
	return selection.Sorted()
}
