package build

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"gdrstack/pipeline/internal/base/digest"
	"gdrstack/pipeline/internal/build/layout"
	"gdrstack/pipeline/internal/engine"
	"gdrstack/pipeline/internal/input/container"
	"gdrstack/pipeline/internal/input/provision"
	"gdrstack/pipeline/internal/pkgfmt"
	"gdrstack/pipeline/internal/plan"
	"gdrstack/pipeline/internal/plan/render"
	"gdrstack/pipeline/internal/report"
)

var errSkipped = errors.New("not built")

// A unit is a job on its way through a build.
type unit struct {
	*Build
	job  *plan.Job
	uses []*unit
	log  *jobLog

	inputs  *provision.Inputs
	product product
	script  string
	// compileKey covers all that the compiler sees, and digest all that reaches a package.
	compileKey, digest string
	release            int

	// ready is closed once the unit is inspected, or has failed with failedEarly set.
	ready       chan struct{}
	failedEarly bool
	compiled    bool
	compiledDir string
	inspected   inspection
	// trees are the keys of its results in the cache.
	trees    []string
	packages []packed

	started, finished time.Time
	err               error
	excerpt           []string
}

// A product is the way from a compiled tree to packages: user space has one, kernel modules another.
type product interface {
	// description returns all that decides the packages, beside the compiled tree and their base.
	description() digest.Packaging
	// proofs returns all that decides the inspection, beside the description.
	proofs() any
	inspect(ctx context.Context) (inspection, error)
	packages(format pkgfmt.Format) ([]made, error)
	// checkWritten looks at a finished package file.
	checkWritten(pkg made, path string) error
}

// An inspection is what a job passed, kept so that a rerun need not look again.
type inspection struct {
	// Tree is the key of the finished tree, if that is not the compiled one.
	Tree      string
	Checks    []string
	Libraries map[string]layout.SiblingLibrary
	// Parts holds the suffixes of the packages that have files.
	Parts []string
	// SystemPackages are the distro's that its debs depend on.
	SystemPackages []string
}

func (b *Build) newUnit(job *plan.Job) *unit {
	u := &unit{Build: b, job: job, ready: make(chan struct{})}
	u.log = &jobLog{path: filepath.Join(b.opt.Out, logsDir, job.ID+".log"), phase: u.enter}
	for _, used := range job.Uses {
		u.uses = append(u.uses, b.byID[used.Job.ID])
	}
	return u
}

func (u *unit) enter(phase string) { u.opt.Events(Event{Job: u.job.ID, Phase: phase}) }

// below returns every unit that this one is built on.
func (u *unit) below() []*unit {
	var units []*unit
	for _, job := range plan.Closure(u.job) {
		if job != u.job {
			units = append(units, u.byID[job.ID])
		}
	}
	return units
}

// describe renders the job, and works out its keys and its release.
func (u *unit) describe() (err error) {
	var usedKeys, usedDigests []string
	for i, used := range u.uses {
		if used.err != nil {
			return fmt.Errorf("%w: it needs %s", errSkipped, used.job.ID)
		}
		usedKeys, usedDigests = append(usedKeys, u.job.Uses[i].Alias, used.compileKey), append(usedDigests, used.digest)
	}
	in := u.inputs
	var patchSums, trees []string
	for _, patch := range in.Patches {
		patchSums = append(patchSums, patch.SHA256)
	}
	for _, input := range slices.Sorted(maps.Keys(in.Trees)) {
		trees = append(trees, in.Trees[input].Mount, in.Trees[input].Key())
	}
	u.script = in.CompileScript()
	compile := digest.Compile{System: in.System.Key(), Trees: trees, Source: in.Source.Digest, Patches: patchSums, Script: u.script, Uses: usedKeys}
	u.compileKey = compile.Key()

	if u.job.Spec.Module != nil {
		u.product, err = newModules(u)
	} else {
		u.product, err = newUserSpace(u)
	}
	if err = cmp.Or(in.Err(), err); err != nil {
		return err
	}
	digests := digest.Job{
		Compile: compile, Uses: usedDigests, Base: hashedPackage(u.basePackage()),
		Compression: u.job.Distro.Compression, Packaging: u.product.description(),
	}.Inputs()
	u.digest = digests.Sum()
	u.release = u.session.Ledger.Release(u.job.ID, digests)
	return nil
}

func (u *unit) run(ctx context.Context) {
	if u.err == nil {
		u.err = u.compileAndInspect(ctx)
	}
	u.failedEarly = u.err != nil
	close(u.ready)
	if u.err == nil {
		u.err = u.pack(ctx)
	}
	if u.err != nil && ctx.Err() != nil {
		u.err = fmt.Errorf("%w: interrupted", errSkipped)
	}
	u.finished = time.Now()
	u.slots.retire(u)
	if exit := new(engine.ExitError); errors.As(u.err, &exit) {
		u.excerpt = render.Excerpt(u.log.String())
	}
	u.err = cmp.Or(u.err, u.log.finish(u.err, u.compiledDir))
	u.opt.Events(Event{Job: u.job.ID, Ended: new(u.record())})
}

func (u *unit) compileAndInspect(ctx context.Context) (err error) {
	for _, used := range u.uses {
		if <-used.ready; used.failedEarly {
			return fmt.Errorf("%w: it needs %s", errSkipped, used.job.ID)
		}
	}
	u.started = time.Now()
	if u.compiledDir, err = u.makeTree(ctx, u.compileKey, func(dir string) error { return u.compile(ctx, dir) }); err != nil {
		return err
	}
	key := digest.ThisBinary("inspect", u.digest, u.product.proofs())
	if found, err := u.results.Get("inspection", key, &u.inspected); err != nil {
		return err
	} else if found && u.finishedDir() != "" {
		u.trees = append(u.trees, cmp.Or(u.inspected.Tree, u.compileKey))
		return nil
	}
	u.enter("inspect")
	if u.inspected, err = u.product.inspect(ctx); err != nil {
		return err
	}
	return u.results.Put("inspection", key, u.inspected)
}

// finishedDir returns the tree that is packed, or "" if the cache lost it.
func (u *unit) finishedDir() string {
	if dir, found := u.results.Tree(cmp.Or(u.inspected.Tree, u.compileKey)); found {
		return dir
	}
	return ""
}

func (u *unit) makeTree(ctx context.Context, key string, fill func(dir string) error) (string, error) {
	dir, err := u.results.MakeTree(ctx, key, fill)
	if err == nil {
		u.trees = append(u.trees, key)
	}
	return dir, err
}

func (u *unit) compile(ctx context.Context, dir string) error {
	// Fetching overlaps other jobs' compiles, so it comes before the wait for a slot.
	u.enter("fetch")
	mounts, err := u.compileMounts(ctx)
	if err != nil {
		return err
	}
	runner, err := u.session.Engine.Open(ctx)
	if err != nil {
		return err
	}
	u.enter("wait for a free core")
	if u.opt.Fresh == nil {
		defer u.slots.followKin(ctx, u.job, runner.Info())()
	}
	jobs, release, err := u.slots.acquire(ctx, u, runner.Info())
	if err != nil {
		return err
	}
	defer release()
	u.started, u.compiled = time.Now(), true
	u.enter("set up")

	count := "$(nproc)" // only a remote worker knows its cores
	if jobs > 0 {
		count = strconv.Itoa(jobs)
	}
	command := container.Shell("export " + render.JobsVariable + "=" + count + "\n" + u.script)
	command.Mounts = mounts
	if u.opt.Fresh == nil {
		command.Caches = []engine.Cache{{Key: "compiler " + plan.Target(u.job.Axes), Target: render.CacheMount}}
	}
	if err := u.session.Runner.Run(ctx, u.inputs.System, "compile", command, dir, u.log); err != nil {
		return err
	}
	return u.log.saveTo(dir)
}

func (u *unit) compileMounts(ctx context.Context) ([]engine.Mount, error) {
	sources, err := u.session.SourceMounts(ctx, u.inputs)
	if err != nil {
		return nil, err
	}
	more, err := u.mounts(ctx, func(used *unit) string { return used.compiledDir })
	return append(sources, more...), err
}

// mounts returns the providers' archives and the jobs below this one, taking each job's files from treeOf.
func (u *unit) mounts(ctx context.Context, treeOf func(*unit) string) ([]engine.Mount, error) {
	mounts, err := u.session.TreeMounts(ctx, u.inputs, slices.Sorted(maps.Keys(u.inputs.Trees))...)
	if err != nil {
		return nil, err
	}
	for _, used := range u.below() {
		if source, ok := subdirectory(treeOf(used), render.RootDir+used.job.Prefix); ok {
			mounts = append(mounts, engine.Mount{Source: source, Target: used.job.Prefix})
		}
	}
	for i, used := range u.uses {
		if source, ok := subdirectory(used.compiledDir, render.KeepDir); ok {
			mounts = append(mounts, engine.Mount{Source: source, Target: render.UsedMount + "/" + u.job.Uses[i].Alias})
		}
	}
	return mounts, nil
}

// subdirectory finds a directory in a step's output, through no link that leaves it.
func subdirectory(dir, name string) (string, bool) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return "", false
	}
	defer root.Close()
	info, err := root.Lstat(name)
	return filepath.Join(dir, name), err == nil && info.IsDir()
}

// readOutput reads a small file from a step's output, through no link that leaves it.
func readOutput(dir, name string) ([]byte, error) {
	file, err := os.OpenInRoot(dir, name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(file)
}

func (u *unit) record() report.Job {
	job := u.job
	r := report.Job{
		ID: job.ID, Component: job.Recipe.Name, Kind: job.Spec.Kind, Version: job.Version, Axes: job.Axes.Map(), Needs: job.Needs(),
		Release: u.release, Digest: u.digest, Started: u.started, Finished: u.finished, Checks: u.inspected.Checks, SystemPackages: u.inspected.SystemPackages,
		Log: logsDir + "/" + job.ID + ".log", Packages: []report.Package{},
	}
	if job.Spec.Module == nil {
		r.Prefix = job.Prefix
	}
	if in := u.inputs; in != nil {
		r.Providers = map[string]string{"root": in.System.Root.Provider}
		if in.Source.Origin != "" {
			r.Providers["source"] = in.Source.Origin
		}
		for _, input := range in.Providers {
			r.Providers[input.Name] = input.Provider.Name
		}
	}
	switch {
	case errors.Is(u.err, errSkipped):
		r.Status, r.Error = report.Skipped, u.err.Error()
	case u.err != nil:
		r.Status, r.Error = report.Failed, u.session.Settings.Redact(u.err.Error())
		r.Excerpt = u.excerpt
	default:
		r.Status = report.Cached
		if u.compiled {
			r.Status = report.Built
		}
		for _, pkg := range u.packages {
			r.Packages = append(r.Packages, pkg.Package)
		}
	}
	return r
}
