// Package pipeline loads, plans and builds a gdrstack stack file from Go. It
// runs the same code as the gdrstack command, and reads the same settings.
package pipeline

import (
	"cmp"

	"gdrstack/pipeline/internal/app"
	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/input/project"
	"gdrstack/pipeline/internal/plan"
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
	planned, err := app.Plan(app.Env{Project: s.project}, app.PlanOptions{})
	if planned == nil {
		return nil, err
	}
	p := &Plan{}
	for _, job := range planned.Jobs {
		p.Jobs = append(p.Jobs, Job{ID: job.ID, Component: job.Recipe.Name, Kind: job.Spec.Kind, Version: job.Version, Axes: job.Axes.Map(), Needs: job.Needs()})
	}
	for _, refusal := range planned.Refused {
		p.Refused = append(p.Refused, problemOf(refusal))
	}
	for _, warning := range planned.Warnings {
		p.Warnings = append(p.Warnings, problemOf(warning))
	}
	return p, err
}

func problemOf(w *plan.Problem) Problem {
	return Problem{Component: w.Component, Version: w.Version, Axes: w.Axes.Map(), Reason: w.Reason, Fix: w.Fix}
}

// TLS names the PEM files for tcp:// engines.
type TLS struct{ CA, Cert, Key string }

func engines(addresses []string, tls TLS) app.Engines {
	return app.Engines{Addresses: addresses, TLSCA: tls.CA, TLSCert: tls.Cert, TLSKey: tls.Key}
}

func (s *Stack) env(out, cache string, progress func(string)) (app.Env, error) {
	if progress == nil {
		progress = func(string) {}
	}
	// An earlier call may have changed the lock.
	current := *s.project
	err := current.ReadLock()
	return app.Env{Project: &current, OutDir: cmp.Or(out, "out"), CacheDir: cache, Notice: progress}, err
}

// eventLines passes on each step of a job as a line of progress.
func eventLines(env app.Env) func(app.Event) {
	return func(event app.Event) {
		if event.Ended != nil {
			event.Phase = string(event.Ended.Status)
		}
		env.Notice(event.Job + ": " + event.Phase)
	}
}
