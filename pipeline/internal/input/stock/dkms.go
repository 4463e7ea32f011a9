package stock

import (
	"path"
	"slices"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/input/container"
	"gdrstack/pipeline/internal/plan"
	"gdrstack/pipeline/internal/plan/render"
	"gdrstack/pipeline/internal/spec"
)

// Beside returns the distro's packages that a node for a cell must ask for together with some jobs' packages.
func Beside(p *plan.Plan, cell spec.Axes, jobs []*plan.Job) []string {
	if !slices.ContainsFunc(jobs, func(job *plan.Job) bool { return BringsDKMS(p, job) }) {
		return nil
	}
	return p.Catalog.Relations(spec.KernelImageInput, "with-dkms").Expand(p.Facts(cell), new(diag.List))
}

// BringsDKMS reports whether a job's package is a DKMS package, or requires one: a vendor's driver, or an input such as OFED.
func BringsDKMS(p *plan.Plan, job *plan.Job) bool {
	if job.Spec.Module == nil {
		return false
	}
	if !job.IsPrebuiltModule() || len(render.New(job, p.Catalog).OnNode(p.Stack).Words(p.Catalog.Relations(spec.NodeDriverInput, "dkms"))) > 0 {
		return true
	}
	var checked diag.List // by the plan
	globs := p.Catalog.Relations(spec.KernelImageInput, "dkms-packages").Expand(job.Vars, &checked)
	isDKMS := func(name string) bool {
		return slices.ContainsFunc(globs, func(glob string) bool {
			matched, _ := path.Match(glob, name) // a malformed glob matches nothing
			return matched
		})
	}
	for _, used := range plan.Closure(job) {
		for _, input := range used.Spec.Inputs.Expand(used.Vars, &checked) {
			providers := plan.Providers(p.Stack, p.Catalog, input, used.Vars)
			if len(providers) > 0 && slices.ContainsFunc(providers[0].Packages.Expand(used.Vars, &checked), isDKMS) {
				return true
			}
		}
	}
	return false
}

// dkmsSources returns the repository that has dkms, if a node needs that and its distro lacks it. Every container has it already.
func dkmsSources(p *plan.Plan, jobs []*plan.Job) container.Sources {
	i := slices.IndexFunc(jobs, func(job *plan.Job) bool { return BringsDKMS(p, job) })
	if i < 0 {
		return container.Sources{}
	}
	name, _ := jobs[i].Distro.Facts.Get("dkms_repo")
	repos := slices.DeleteFunc(slices.Clone(jobs[i].Distro.Repos), func(repo spec.Repo) bool { return repo.Name != name })
	return container.Sources{Repos: repos, Vars: jobs[i].Vars}
}
