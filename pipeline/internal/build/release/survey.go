package release

import (
	"context"
	"slices"

	"gdrstack/pipeline/internal/build/packaging"
	"gdrstack/pipeline/internal/input/container"
	"gdrstack/pipeline/internal/input/provision"
	"gdrstack/pipeline/internal/spec"
)

// A Survey says what Pin does to find a stack's faults before it downloads the builds' packages.
type Survey int

const (
	// NoSurvey asks nothing about nodes, and leaves a job's fault with that job.
	NoSurvey Survey = iota
	// PartOfStack only chooses where nodes get their driver, and warns if they cannot.
	PartOfStack
	// ReportJobs warns of what nodes lack. It reports the jobs' faults, and pins the other jobs.
	ReportJobs
	// StopAtAny fails for every fault.
	StopAtAny
)

// A survey asks package managers what they could install, in a few containers that download no package.
type survey struct {
	*Release
	session *provision.Session
	mode    Survey
	// refusedDrivers holds, by target and driver, those that no vendor was found to offer.
	refusedDrivers map[spec.Axes]bool
	nodeFaults     []nodeFault
	warnings       faultList
}

// A nodeFault is something that nodes lack, and the package that needs it.
type nodeFault struct {
	err      error
	neededBy string
}

// run asks about the nodes, and about the builds unless their own downloads will tell as soon.
func (s *survey) run(ctx context.Context) {
	installs := s.installs()
	var queries []*container.Query
	for _, in := range installs {
		for _, q := range in.asked() {
			queries = append(queries, q.Query)
		}
	}
	builds, downloads := map[*packaging.Job]provision.PackagesQuery{}, map[string]bool{}
	var ofBuilds []*container.Query
	for _, job := range s.Jobs {
		if job.Inputs == nil || job.Inputs.Base == nil {
			continue
		}
		if key := s.session.Unpinned(job.Inputs); key != "" {
			builds[job], downloads[key] = s.session.AskPackages(job.Inputs), true
			ofBuilds = append(ofBuilds, builds[job].Query)
		}
	}
	const doing = "checking what can be installed on"
	if len(downloads) > container.AtOnce {
		queries, ofBuilds = slices.Concat(queries, ofBuilds), nil
	}
	s.session.Runner.Ask(ctx, queries, doing)
	for _, in := range installs {
		in.judge()
	}
	if s.stops() {
		s.session.Runner.Ask(ctx, ofBuilds, doing)
	}
	for job, q := range builds {
		s.jobFaults[job] = append(s.jobFaults[job], q.Faults()...)
	}
}

// nodesLack records a fault of the nodes. Only a lock stops for one, since a build of those packages still succeeds.
func (s *survey) nodesLack(fault error, neededBy string, minor bool) {
	if minor || s.mode != StopAtAny {
		s.warnings.add(fault, neededBy, nil)
	} else {
		s.nodeFaults = append(s.nodeFaults, nodeFault{fault, neededBy})
	}
}

func (s *survey) stops() bool {
	return len(s.nodeFaults) > 0 || s.mode == StopAtAny && slices.ContainsFunc(s.Jobs, func(job *packaging.Job) bool { return len(s.jobFaults[job]) > 0 })
}

// report returns every fault so far, and prints the warnings that no fault explains.
func (s *survey) report() error {
	faults := s.faults()
	for _, fault := range s.nodeFaults {
		faults.add(fault.err, fault.neededBy, nil)
	}
	for _, warning := range s.warnings.entries {
		if pos := warning.remedy.Pos; pos.File == "" || !faults.hasAt(pos) {
			s.session.Fetcher.Noticef("%v", warning.err("warning: "))
		}
	}
	s.warnings = faultList{}
	return faults.Err()
}
