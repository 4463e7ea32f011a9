package build

import "gdrstack/pipeline/internal/plan"

// LimitsRedistribution reports whether a job's licence limits who may be given its packages.
func LimitsRedistribution(job *plan.Job) bool {
	return !job.Recipe.LimitsRedistribution.IsZero() && job.Recipe.LimitsRedistribution.Holds(job.Vars)
}
