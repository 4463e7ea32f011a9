package build

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"time"

	"gdrstack/pipeline/internal/base/digest"
	"gdrstack/pipeline/internal/build/modules"
	"gdrstack/pipeline/internal/build/pack"
	"gdrstack/pipeline/internal/build/packaging"
	"gdrstack/pipeline/internal/build/release"
	"gdrstack/pipeline/internal/engine"
	"gdrstack/pipeline/internal/plan"
	"gdrstack/pipeline/internal/plan/render"
	"gdrstack/pipeline/internal/report"
)

// A task takes one job through a build.
type task struct {
	build *Build
	job   *packaging.Job
	uses  []*task
	log   *jobLog
	steps *packaging.Steps
	enter func(phase string)

	// inspected is closed once the job can be used, or has failed with unusable set.
	inspected chan struct{}
	unusable  bool
	// compiled is false when the compile came from the cache.
	compiled bool
	files    []pack.File

	started, finished time.Time
	excerpt           []string
	// mendable is set when the job failed in a way that its shell can show.
	mendable bool
	keptLogs []string
}

func (b *Build) newTask(id string) *task {
	t := &task{build: b, inspected: make(chan struct{})}
	t.enter = func(phase string) { b.opt.Events(Event{Job: id, Phase: phase}) }
	t.log = &jobLog{job: id, path: filepath.Join(b.opt.Out, b.logsDir, id+".log"), phase: t.enter}
	return t
}

func (t *task) run(ctx context.Context) {
	job := t.job
	if t.compileOrReuse(ctx); job.Err == nil {
		job.Err = t.inspect(ctx)
		t.mendable = job.Err != nil
	}
	if job.Err == nil {
		job.Err = modules.CheckOptions(job)
	}
	for _, warning := range job.Inspection.Warnings {
		t.build.session.Notice("warning: " + job.ID + ": " + warning)
	}
	t.unusable = job.Err != nil
	close(t.inspected)
	if job.Err == nil {
		t.files, job.Err = t.build.packer.Job(ctx, t.steps, t.enter)
	}
	t.end(ctx)
}

// end closes the job's log, and tells how it went.
func (t *task) end(ctx context.Context) {
	job := t.job
	if job.Err != nil && ctx.Err() != nil {
		job.Err = fmt.Errorf("%w: interrupted", release.ErrSkipped)
	}
	t.finished = time.Now()
	t.build.slots.retire(t)
	if exit := new(engine.ExitError); errors.As(job.Err, &exit) {
		t.excerpt = render.Excerpt(t.log.String())
	}
	job.Err = cmp.Or(job.Err, t.log.finish(job.Err, job.CompiledDir, t.build.session.Settings))
	t.build.opt.Events(Event{Job: job.ID, Ended: new(t.record())})
}

// compileOrReuse waits for the jobs that this one uses, and sets its CompiledDir or its Err.
func (t *task) compileOrReuse(ctx context.Context) {
	job := t.job
	if job.Err = cmp.Or(job.Err, t.removeKeptLogs()); job.Err != nil {
		return
	}
	if job.Err = t.waitForUsed(); job.Err != nil {
		return
	}
	t.started = time.Now()
	job.CompiledDir, job.Err = t.steps.InContainer(ctx, job.CompileKey, func(dir string) error { return t.compile(ctx, dir) })
	if job.Err == nil && !t.compiled {
		t.keepCore()
	}
}

func (t *task) waitForUsed() error {
	for _, used := range t.uses {
		if <-used.inspected; used.unusable {
			return release.Needs(used.job)
		}
	}
	return nil
}

func (t *task) inspect(ctx context.Context) error {
	job, results := t.job, t.steps.Results
	key := digest.ThisBinary("inspect", job.Digest, job.Packager.InspectionKey())
	found, err := results.Get("inspection", key, &job.Inspection)
	if err != nil {
		return err
	}
	// A record can outlive its tree.
	if dir, kept := results.Tree(job.FinishedKey()); found && kept {
		job.FinishedDir, t.steps.Trees = dir, append(t.steps.Trees, job.FinishedKey())
		return nil
	}
	t.enter("inspect")
	if job.Inspection, err = job.Packager.Inspect(ctx, t.steps); err != nil {
		return err
	}
	job.FinishedDir, _ = results.Tree(job.FinishedKey())
	return results.Put("inspection", key, job.Inspection)
}

func (t *task) compile(ctx context.Context, dir string) error {
	t.build.warnOfLowSpace()
	// Fetching overlaps other jobs' compiles, so it comes before the wait for a slot.
	t.enter("fetch")
	mounts, err := t.compileMounts(ctx)
	if err != nil {
		return err
	}
	if t.job.Core != nil {
		err = t.compileOverCore(ctx, mounts, dir)
	} else {
		err = t.compileWhole(ctx, mounts, dir)
	}
	if err != nil {
		return err
	}
	return t.log.saveTo(dir)
}

func (t *task) compileWhole(ctx context.Context, mounts []engine.Mount, dir string) error {
	b, command := t.build, engine.Command{Mounts: mounts}
	if b.opt.Fresh == nil && t.job.Inputs.UsesCompilerCache() {
		runner, err := b.session.Engine.Open(ctx)
		if err != nil {
			return err
		}
		defer b.slots.waitForCompilerCache(ctx, t, runner.Info())()
		command.Caches = []engine.Cache{{Key: "compiler " + plan.Target(t.job.Axes), Target: render.CacheMount}}
	}
	return t.runScript(ctx, "compile", t.job.Script, command, dir)
}

const waitPhase = "wait for a free core"

// runScript waits for its share of the machine, and runs a step of the compile with what command holds.
func (t *task) runScript(ctx context.Context, name, script string, command engine.Command, dir string) error {
	b := t.build
	runner, err := b.session.Engine.Open(ctx)
	if err != nil {
		return err
	}
	t.enter(waitPhase)
	jobs, done, err := b.slots.acquire(ctx, t, runner.Info())
	if err != nil {
		return err
	}
	defer done()
	if !t.compiled {
		t.started, t.compiled = time.Now(), true
	}
	t.enter("set up")

	count := "$(nproc)" // only a remote worker knows its cores
	if jobs > 0 {
		count = strconv.Itoa(jobs)
	}
	if command.Args, err = render.KeepingLogs(b.session.Project.Catalog, "export "+render.JobsVariable+"="+count+"\n"+script); err != nil {
		return err
	}
	if err := t.steps.Run(ctx, name, command, dir); err != nil {
		return err
	}
	return t.compileFailure(dir)
}

func (t *task) compileMounts(ctx context.Context) ([]engine.Mount, error) {
	sources, err := t.build.session.SourceMounts(ctx, t.job.Inputs)
	if err != nil {
		return nil, err
	}
	more, err := t.steps.Mounts(ctx, func(used *packaging.Job) string { return used.CompiledDir })
	return append(sources, more...), err
}

func (t *task) record() report.Job {
	job := t.job
	r := report.Job{
		ID: job.ID, Component: job.Recipe.Name, Kind: job.Spec.Kind, Version: job.Version, Axes: job.Axes.Map(), Needs: job.Needs(),
		Release: job.Release, Digest: job.Digest, Started: t.started, Finished: t.finished,
		Checks: job.Inspection.Checks, Warnings: job.Inspection.Warnings, SystemPackages: job.Inspection.SystemPackages,
		Log: t.build.logsDir + "/" + job.ID + ".log", Packages: []report.Package{},
	}
	if job.Spec.Module == nil {
		r.Prefix = job.Prefix
	}
	if in := job.Inputs; in != nil {
		r.Providers = map[string]string{"root": in.System.Root.Provider}
		if in.Source.Origin != "" {
			r.Providers["source"] = in.Source.Origin
		}
		for _, input := range in.Providers {
			r.Providers[input.Name] = input.Provider.Name
		}
	}
	switch {
	case errors.Is(job.Err, release.ErrSkipped):
		r.Status, r.Error = report.Skipped, job.Err.Error()
	case job.Err != nil:
		r.Status, r.Error, r.Excerpt = report.Failed, t.build.session.Settings.Redact(job.Err.Error()), t.excerpt
		if r.KeptLogs = t.keptLogs; t.mendable && t.build.opt.ShellCommand != nil {
			r.Shell = t.build.session.Settings.Redact(t.build.opt.ShellCommand(job.ID))
		}
	default:
		r.Status, r.Packages = report.Cached, append(r.Packages, pack.Records(t.files)...)
		if t.compiled {
			r.Status = report.Built
		}
	}
	return r
}
