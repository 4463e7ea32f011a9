package pipeline

import (
	"context"

	"gdrstack/pipeline/internal/app"
	"gdrstack/pipeline/internal/report"
)

// BuildOptions are the flags of gdrstack build, and have their defaults when zero.
type BuildOptions struct {
	Out, Cache, KeyFile     string
	Engines, Only           []string
	Jobs                    int
	Locked, Offline, Strict bool
	// Progress gets lines for a person, from any goroutine.
	Progress func(line string)

	// Shard is I/N.
	Shard string
	// CacheFrom and CacheTo each name a directory, a .tar bundle or oci://registry/repository:tag.
	// An import or an export that fails is only a warning.
	CacheFrom []string
	CacheTo   string
	TLS       TLS
	// Overwrite builds into an output that holds what no build made.
	Overwrite bool
}

// A Result is one job's end.
type Result struct {
	Job string
	// Status is built, cached, failed or skipped.
	Status string
	Error  string
	// Packages and Log are paths from the output directory.
	Packages []string
	Log      string
}

// Build builds the stack. When some jobs fail, the results come back beside the error.
func (s *Stack) Build(ctx context.Context, opt BuildOptions) (results []Result, err error) {
	env, err := s.env(opt.Out, opt.Cache, opt.Progress)
	if err != nil {
		return nil, err
	}
	built, err := app.Build(ctx, env, app.BuildOptions{
		Only: opt.Only, Shard: opt.Shard, Jobs: max(opt.Jobs, 0), Strict: opt.Strict, Locked: opt.Locked, Offline: opt.Offline, Overwrite: opt.Overwrite,
		CacheFrom: opt.CacheFrom, CacheTo: opt.CacheTo, KeyFile: opt.KeyFile, Engines: engines(opt.Engines, opt.TLS), Events: eventLines(env),
	})
	if built == nil {
		return nil, err
	}
	return resultsOf(built.Report), err
}

func resultsOf(record *report.Report) []Result {
	results := make([]Result, len(record.Jobs))
	for i, job := range record.Jobs {
		results[i] = Result{Job: job.ID, Status: string(job.Status), Error: job.Error, Log: job.Log}
		for _, pkg := range job.Packages {
			results[i].Packages = append(results[i].Packages, pkg.Path)
		}
	}
	return results
}
