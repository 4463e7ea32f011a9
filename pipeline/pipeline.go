// Package pipeline loads, plans and builds a gdrstack stack file from Go. It
// runs the same code as the gdrstack command, and reads the same settings.
package pipeline

import (
	"context"
	"os"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/build"
	"gdrstack/pipeline/internal/input/project"
	"gdrstack/pipeline/internal/input/provision"
	"gdrstack/pipeline/internal/plan"
	"gdrstack/pipeline/internal/report"
)

// A Stack is a stack file with its catalogue and its lock, as they were when it was loaded.
type Stack struct{ project *project.Project }

// Load reads and checks a stack file.
func Load(file string) (*Stack, error) {
	loaded, err := project.Load(file)
	if err != nil {
		return nil, err
	}
	return &Stack{loaded}, nil
}

// IsInputError reports whether err is a fault in the user's files or a refused
// plan, for which the command exits with 2.
func IsInputError(err error) bool { return diag.IsInput(err) }

// A Plan is what a stack builds, and what it cannot.
type Plan struct {
	// Jobs come after the jobs that they need.
	Jobs              []Job
	Refused, Warnings []Problem
}

// A Job builds one kind of one component's version.
type Job struct {
	ID, Component, Kind, Version string
	// Axes holds only those that it depends on.
	Axes  map[string]string
	Needs []string
}

// A Problem is a refusal or a warning.
type Problem struct {
	Component, Version string
	Axes               map[string]string
	Reason, Fix        string
}

// Plan needs no network and no engine. When a listed version is refused
// everywhere, the plan comes back beside the error.
func (s *Stack) Plan() (*Plan, error) {
	planned, err := s.project.Plan()
	if err != nil {
		return nil, err
	}
	p := &Plan{}
	for _, job := range planned.Jobs {
		p.Jobs = append(p.Jobs, Job{ID: job.ID, Component: job.Recipe.Name, Kind: job.Spec.Kind, Version: job.Version, Axes: job.Axes.Map(), Needs: job.Needs()})
	}
	for _, refusal := range planned.Refused {
		p.Refused = append(p.Refused, problemOf(&refusal.Warning))
	}
	for _, warning := range planned.Warnings {
		p.Warnings = append(p.Warnings, problemOf(warning))
	}
	return p, planned.Err(false)
}

func problemOf(w *plan.Warning) Problem {
	return Problem{Component: w.Component, Version: w.Version, Axes: w.Axes.Map(), Reason: w.Reason, Fix: w.Fix}
}

// BuildOptions are the flags of gdrstack build, and have their defaults when zero.
type BuildOptions struct {
	Out, Cache, KeyFile     string
	Engines, Only           []string
	Jobs                    int
	Locked, Offline, Strict bool
	// Progress gets lines for a person, from any goroutine.
	Progress func(line string)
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
	if opt.Progress == nil {
		opt.Progress = func(string) {}
	}
	if opt.Out == "" {
		opt.Out = "out"
	}
	// An earlier build may have changed the lock.
	current := *s.project
	if err := current.ReadLock(); err != nil {
		return nil, err
	}
	session := provision.Options{Locked: opt.Locked, Offline: opt.Offline, Notice: opt.Progress}
	session.Engine.Addresses = opt.Engines
	options := build.Options{Out: opt.Out, Only: opt.Only, Jobs: max(opt.Jobs, 0), Events: func(event build.Event) {
		if event.Ended != nil {
			event.Phase = string(event.Ended.Status)
		}
		opt.Progress(event.Job + ": " + event.Phase)
	}}
	keys := build.KeySettings{File: opt.KeyFile, Getenv: os.Getenv, ConfigDir: provision.ConfigDir(), Notice: opt.Progress}
	err = provision.With(ctx, &current, opt.Cache, session, opt.Strict, func(session *provision.Session, planned *plan.Plan) (err error) {
		if options.Key, options.KeyConfigured, err = build.Key(&current, keys); err != nil {
			return err
		}
		prepared, err := build.Prepare(ctx, session, planned, options)
		if err != nil {
			return err
		}
		record, err := prepared.Run(ctx)
		if record != nil {
			results = resultsOf(record)
		}
		return err
	})
	return results, err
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
