// Package build runs a plan's jobs side by side: it compiles, inspects and
// packs each, and has the output directory written.
package build

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"gdrstack/pipeline/internal/base/buildinfo"
	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/build/modules"
	"gdrstack/pipeline/internal/build/output"
	"gdrstack/pipeline/internal/build/pack"
	"gdrstack/pipeline/internal/build/packaging"
	"gdrstack/pipeline/internal/build/release"
	"gdrstack/pipeline/internal/cache"
	"gdrstack/pipeline/internal/input/provision"
	"gdrstack/pipeline/internal/pkgfmt/sign"
	"gdrstack/pipeline/internal/plan"
	"gdrstack/pipeline/internal/report"
	"gdrstack/pipeline/internal/spec/yamlfile"
)

// Options say what to build, and where to.
type Options struct {
	Out string
	// Overwrite builds into an output that holds what no build made.
	Overwrite bool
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
	// ShellCommand, if set, returns the command line that opens a job's shell.
	ShellCommand func(job string) string
}

// An Event is a step in a job's life.
type Event struct {
	Job string
	// Phase says what it does now. It is empty in the last event.
	Phase string
	// Ended is set in the last event.
	Ended *report.Job
}

// A Build is a release that is ready to run.
type Build struct {
	session *provision.Session
	release *release.Release
	opt     Options
	out     *output.Dir
	packer  pack.Packer
	tasks   []*task
	slots   *slots
	// logsDir is a path from opt.Out.
	logsDir string
	// lowSpace makes the warning of a full disk come once.
	lowSpace sync.Once
}

// Prepare pins the inputs of the chosen jobs and counts their releases.
func Prepare(ctx context.Context, session *provision.Session, p *plan.Plan, opt Options) (_ *Build, err error) {
	jobs, err := p.Select(opt.Only, opt.Shard)
	if err != nil {
		return nil, err
	}
	if opt.Shard.Count > 0 && !opt.KeyConfigured && opt.Fresh == nil {
		return nil, diag.Usage("shards must all sign with one key, and none is configured").WithFix("make one with gdrstack keygen, and give it with --key")
	}
	if err := opt.Key.Usable(time.Now()); err != nil && opt.Fresh == nil && !slices.Equal(yamlfile.Values(p.Stack.Formats), []string{"tar"}) {
		return nil, err
	}
	if opt.Events == nil {
		opt.Events = func(Event) {}
	}
	b := &Build{session: session, opt: opt, logsDir: output.LogsDir}
	b.packer = pack.Packer{Results: cmp.Or(opt.Fresh, session.Cache), Key: opt.Key, Stack: p.Stack}
	b.out = &output.Dir{Path: opt.Out, Session: session, Results: b.packer.Results, Plan: p, Key: opt.Key}
	undo, err := b.out.Claim(ctx, opt.Overwrite || opt.Fresh != nil)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			undo()
		}
	}()

	pinning := release.Options{Jobs: jobs}
	switch {
	case opt.Fresh != nil:
	case len(opt.Only) > 0 || opt.Shard.Count > 0:
		pinning.Survey = release.PartOfStack
	default:
		pinning.Survey = release.ReportJobs
	}
	if opt.KeyConfigured {
		pinning.Key = opt.Key
	}
	if err := b.pin(ctx, p, pinning); err != nil {
		return nil, err
	}
	for _, warning := range modules.UncheckedOptions(p) {
		session.Notice(warning)
	}
	return b, nil
}

// pin pins the jobs' inputs, and gives each job its task.
func (b *Build) pin(ctx context.Context, p *plan.Plan, pinning release.Options) (err error) {
	tasks := map[string]*task{}
	for _, job := range pinning.Jobs {
		t := b.newTask(job.ID)
		for _, used := range job.Uses {
			t.uses = append(t.uses, tasks[used.Job.ID])
		}
		b.tasks, tasks[job.ID] = append(b.tasks, t), t
	}
	pinning.Log = func(job *plan.Job) release.Log { return tasks[job.ID].log }
	if b.release, err = release.Pin(ctx, b.session, p, pinning); err != nil {
		return err
	}
	for _, job := range b.release.Jobs {
		t := tasks[job.ID]
		t.job, t.steps = job, &packaging.Steps{Session: b.session, Results: b.packer.Results, Job: job, Log: t.log}
	}
	return nil
}

// Run builds the jobs and writes the output. A job's failure stops only those
// that need it; the report comes back beside the error.
func (b *Build) Run(ctx context.Context) (*report.Report, error) {
	started := time.Now()
	if err := modules.LoadKey(b.session.Project, b.release.Jobs); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(filepath.Join(b.opt.Out, output.LogsDir), 0o755); err != nil {
		return nil, err
	}
	// A release is on record before any package carries it.
	if err := b.saveLock(); err != nil {
		return nil, err
	}

	b.slots = newSlots(b.opt.Jobs, b.tasks)
	var running sync.WaitGroup
	for _, t := range b.tasks {
		running.Go(func() { t.run(ctx) })
	}
	running.Wait()

	r := b.report(started)
	var err error
	if len(b.opt.Only) > 0 {
		err = b.out.KeepOthers(r)
	}
	if ctx.Err() == nil && err == nil {
		var files []pack.File
		if files, err = b.packageFiles(ctx, r); err == nil {
			err = b.out.Write(ctx, r, b.release.Jobs, files)
		}
		if err != nil {
			r.Error = b.session.Settings.Redact(err.Error())
		}
	}
	r.Finished = time.Now()
	r.KeepVerify(b.out.Previous, ctx.Err() == nil && err == nil && r.Count(report.Failed) == 0)
	if err = errors.Join(ctx.Err(), err, r.Write(b.opt.Out)); err == nil && r.Count(report.Failed) > 0 {
		err = fmt.Errorf("%d of %d jobs failed; their logs are in %s", r.Count(report.Failed), len(r.Jobs), filepath.Join(b.opt.Out, output.LogsDir))
	}
	return r, err
}

func (b *Build) saveLock() error {
	if !b.session.Ledger.Exists() || b.session.Pinner.Locked() || b.opt.Fresh != nil {
		return nil
	}
	whole := len(b.opt.Only) == 0 && b.opt.Shard.Count == 0 && b.release.Unpinned() == nil
	changed, err := b.session.Ledger.Save(whole)
	if changed && err == nil {
		b.session.Notice(fmt.Sprintf("updated %s; commit it", b.session.Project.LockPath()))
	}
	return err
}

func (b *Build) report(started time.Time) *report.Report {
	r := report.New(b.release.Plan)
	r.Gdrstack, r.Started, r.Key = buildinfo.Version, started, b.opt.Key.Fingerprint()
	if info, ok := b.session.Engine.Started(); ok {
		r.Engine = &report.Engine{Name: info.Name, IsolatesNetwork: info.IsolatesNetwork}
	}
	if shard := b.opt.Shard; shard.Count > 0 {
		r.Shard = fmt.Sprintf("%d/%d", shard.Index, shard.Count)
	}
	for _, t := range b.tasks {
		r.Jobs = append(r.Jobs, t.record())
	}
	return r
}

// packageFiles packs the meta packages and the tarballs, adds them to the report, and returns them with the jobs' packages.
func (b *Build) packageFiles(ctx context.Context, r *report.Report) (all []pack.File, err error) {
	built := map[string]bool{}
	for _, job := range r.Jobs {
		built[job.ID] = job.Status.OK()
	}
	for _, m := range b.release.Metas {
		// Those of a sharded build all come from its first shard, since what they need is spread over all.
		installable := !slices.ContainsFunc(m.Jobs, func(job *plan.Job) bool { return !built[job.ID] })
		if b.opt.Shard.Index > 1 || b.opt.Shard.Count == 0 && !installable {
			continue
		}
		files, err := b.packer.Meta(ctx, m)
		if err != nil {
			return nil, err
		}
		all = append(all, files...)
	}
	r.Metas = append(r.Metas, pack.Records(all)...)
	tarballs, err := b.packer.Tarballs(ctx, b.release.Plan, b.release.Job, r, b.session.Notice)
	if err != nil {
		return nil, err
	}
	all, r.Tarballs = append(all, tarballs...), pack.Records(tarballs)
	for _, t := range b.tasks {
		if t.job.Err == nil {
			all = append(all, t.files...)
		}
	}
	return all, nil
}

// Results selects from the cache what another machine needs to repeat this build without compiling.
func (b *Build) Results() cache.Selection {
	isLocal := func(id cache.RecordID) bool {
		return id.Kind == output.MemoryRecord || id.Kind == provision.SearchedRecord
	}
	selection := cache.Selection{Records: slices.DeleteFunc(b.session.Cache.Used().Records, isLocal)}
	for _, t := range b.tasks {
		selection.Trees = append(selection.Trees, t.steps.Trees...)
	}
	return selection.Sorted()
}
