package plan

import (
	"slices"

	"gdrstack/pipeline/internal/base/diag"
)

// Only returns the jobs of some components, with what they need.
func (p *Plan) Only(components []string) ([]*Job, error) {
	if len(components) == 0 {
		return p.Jobs, nil
	}
	listed := p.Stack.Components.Keys()
	for _, name := range components {
		if !slices.Contains(listed, name) {
			return nil, diag.Usage("--only: the stack does not list %q", name).Suggest(name, listed)
		}
	}
	return Closure(slices.DeleteFunc(slices.Clone(p.Jobs), func(job *Job) bool { return !slices.Contains(components, job.Recipe.Name) })...), nil
}

// Select returns the jobs of Only that are in a shard of the whole plan, so
// that a shard means the same jobs to every command.
func (p *Plan) Select(components []string, shard Shard) ([]*Job, error) {
	jobs, err := p.Only(components)
	if err != nil || shard.Count == 0 {
		return jobs, err
	}
	has := split(p.Jobs, shard.Count)[shard.Index-1]
	return slices.DeleteFunc(slices.Clone(jobs), func(job *Job) bool { return !has[job] }), nil
}
