package app

import (
	"context"
	"errors"
	"path/filepath"
	"slices"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/build"
	"gdrstack/pipeline/internal/build/meta"
	"gdrstack/pipeline/internal/build/output"
	"gdrstack/pipeline/internal/input/pinning"
	"gdrstack/pipeline/internal/input/provision"
	"gdrstack/pipeline/internal/plan"
	"gdrstack/pipeline/internal/repo"
	"gdrstack/pipeline/internal/report"
	"gdrstack/pipeline/internal/verify"
)

// An Event is a step in a job's life.
type Event = build.Event

// BuildOptions are the flags of gdrstack build.
type BuildOptions struct {
	Only []string
	// Shard is I/N, or empty.
	Shard string
	// Jobs is the number of cores to use; zero means all.
	Jobs                    int
	Strict, Locked, Offline bool
	// Overwrite builds into an output that holds what no build made.
	Overwrite bool
	CacheFrom []string
	CacheTo   string
	KeyFile   string
	Engines   Engines

	// Planned, if set, gets the plan before anything is pinned or built.
	Planned func(*plan.Plan)
	// Events, if set, is called from any goroutine.
	Events func(Event)
}

// A Built is the result of a build.
type Built struct {
	*report.Report
	// Setup holds the lines that add the repository to a node, and install its node package.
	// It is empty if there is no repository to recommend.
	Setup []string
	// Examples are packages to install where there is no node package.
	Examples []string
}

// Build builds the stack into the output directory. When jobs fail, the result comes back beside the error.
func Build(ctx context.Context, env Env, opt BuildOptions) (built *Built, err error) {
	shard, err := plan.ParseShard(opt.Shard)
	if err != nil {
		return nil, err
	}
	if err := checkJobs(opt.Jobs); err != nil {
		return nil, err
	}
	if err := checkCachePlaces(opt); err != nil {
		return nil, err
	}
	p, err := env.project()
	if err != nil {
		return nil, err
	}
	options := sessionOptions{
		engines: opt.Engines, strict: opt.Strict, cacheFrom: opt.CacheFrom,
		pinning: pinning.Options{Locked: opt.Locked || lockedForShard(p, shard), Offline: opt.Offline},
	}
	err = env.withSession(ctx, p, options, func(session *provision.Session, planned *plan.Plan) error {
		if opt.Planned != nil {
			opt.Planned(planned)
		}
		key, configured, err := env.keyOrOwn(p, opt.KeyFile)
		if err != nil {
			return err
		}
		prepared, err := build.Prepare(ctx, session, planned, build.Options{
			Out: env.OutDir, Overwrite: opt.Overwrite, Only: opt.Only, Shard: shard, Jobs: opt.Jobs, Key: key, KeyConfigured: configured, Events: opt.Events,
			ShellCommand: env.shellCommand(opt.Engines, opt.Offline),
		})
		if err != nil {
			return err
		}
		record, err := prepared.Run(ctx)
		if record == nil {
			return err
		}
		built = &Built{Report: record}
		if record.Count(report.Failed) == 0 {
			// A stack of tarballs has no repository.
			setup, _ := repo.InDir(filepath.Join(env.OutDir, output.RepoDir)).Setup(ctx, "", verify.Managers(planned.Catalog))
			metas, _ := meta.ForPlan(planned, session.Pinner) // Prepare has reported its faults
			built.Setup, built.Examples = setup.Lines, verify.Examples(record, setup, metas)
		}
		if opt.CacheTo == "" || ctx.Err() != nil {
			return err
		}
		return errors.Join(err, exportResults(ctx, session, prepared.Results(), opt.CacheTo))
	})
	return built, err
}

func checkJobs(jobs int) error {
	if jobs < 0 {
		return diag.Usage("--jobs cannot be negative")
	}
	return nil
}

// readOutputs reads the builds in some directories, or else the one in the output directory.
func (env Env) readOutputs(from []string) (report.Outputs, error) {
	if len(from) > 0 {
		return report.ReadOutputs(from...)
	}
	r, err := report.Read(env.OutDir)
	return report.Outputs{{Dir: env.OutDir, Report: r}}, err
}

// warnOfLicenses names the components that not everyone may be given.
func (env Env) warnOfLicenses(jobs []*plan.Job) {
	var labels []string
	for _, job := range jobs {
		if job.LimitsRedistribution() {
			labels = append(labels, plan.Label(job.Recipe.Name, job.Version))
		}
	}
	slices.Sort(labels)
	for _, label := range slices.Compact(labels) {
		env.warnOfLicense(label)
	}
	if len(labels) > 0 {
		env.noticef("  each such package has its licence under its prefix, in share/licenses")
	}
}

func (env Env) warnOfLicense(product string) {
	env.noticef("warning: the licence of %s limits redistribution; read it before others can reach this destination", product)
}
