package app

import (
	"gdrstack/pipeline/internal/build/meta"
	"gdrstack/pipeline/internal/plan"
	"gdrstack/pipeline/internal/spec"
)

// PlanOptions are the flags of gdrstack plan.
type PlanOptions struct {
	Only []string
	// Shard is I/N, or empty.
	Shard  string
	Strict bool
}

// A Planned is a whole plan, and the jobs that the options select from it.
type Planned struct {
	*plan.Plan
	Selected []*plan.Job
}

// A Meta is one version of a package that installs others.
type Meta struct {
	Name    string         `json:"name"`
	Version string         `json:"version"`
	Role    meta.Kind      `json:"role"`
	Axes    spec.NamedAxes `json:"axes"`
}

// Metas lists the meta packages of the whole plan.
func (p *Planned) Metas() ([]Meta, error) {
	packages, err := meta.Names(p.Plan)
	metas := make([]Meta, len(packages))
	for i, m := range packages {
		metas[i] = Meta{m.Name, m.Version, m.Kind, m.Axes.Named()}
	}
	return metas, err
}

// Plan applies the rules to the stack's matrix, with no network and no engine.
// A plan that must not be built comes back beside the error.
func Plan(env Env, opt PlanOptions) (*Planned, error) {
	shard, err := plan.ParseShard(opt.Shard)
	if err != nil {
		return nil, err
	}
	_, planned, err := env.plan()
	if err != nil {
		return nil, err
	}
	jobs, err := planned.Select(opt.Only, shard)
	if err != nil {
		return nil, err
	}
	return &Planned{planned, jobs}, planned.Err(opt.Strict)
}

// ShardsOptions are the flags of gdrstack plan --github-matrix.
type ShardsOptions struct {
	Count  int
	Only   []string
	Strict bool
}

// A Sharded is a plan, and those of its shards that have a selected job.
type Sharded struct {
	*plan.Plan
	Shards []plan.Shard
}

// Shards splits the plan for CI. A plan that must not be built comes back beside the error.
func Shards(env Env, opt ShardsOptions) (*Sharded, error) {
	planned, planErr := Plan(env, PlanOptions{Only: opt.Only, Strict: opt.Strict})
	if planned == nil {
		return nil, planErr
	}
	shards, err := planned.BusyShards(planned.Selected, opt.Count)
	if err != nil {
		return nil, err
	}
	return &Sharded{planned.Plan, shards}, planErr
}
