// Package stock knows what a node must add to its distro's stock sources, and which drivers those offer.
package stock

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/input/container"
	"gdrstack/pipeline/internal/plan"
	"gdrstack/pipeline/internal/plan/render"
	"gdrstack/pipeline/internal/spec"
)

// Sources returns the repositories that a node needs for some jobs' packages:
// the driver's, where a vendor supplies it, and those of the jobs' inputs.
func Sources(p *plan.Plan, jobs []*plan.Job) container.Sources {
	sources := container.Sources{Stock: true}
	all := plan.Closure(jobs...)
	// A kernel's job knows the minor release for which a vendor's repository is, and the first of a name wins.
	slices.SortStableFunc(all, func(a, b *plan.Job) int { return cmp.Compare(b.Axes[spec.KernelAxis], a.Axes[spec.KernelAxis]) })
	for _, job := range all {
		var checked diag.List // by the plan
		inputs := job.Spec.Inputs.Expand(job.Vars, &checked)
		if module := job.Spec.Module; module != nil {
			inputs = append(inputs, module.NodeInputs.Expand(job.Vars, &checked)...)
			// A job with no driver, such as OFED's tree, would get the default provider and not the chosen one.
			if job.Axes[spec.DriverAxis] != "" {
				inputs = append(inputs, spec.NodeDriverInput)
			}
		}
		for _, input := range inputs {
			// Only a build needs the CUDA toolkit and the kernel's headers.
			if input == spec.CUDAAxis.String() || input == spec.KernelAxis.String() {
				continue
			}
			if providers := plan.Providers(p.Stack, p.Catalog, input, job.Vars); len(providers) > 0 {
				sources.Others = append(sources.Others, container.Sources{Repos: providers[0].Repos, Vars: job.Vars})
			}
		}
	}
	return sources
}

// streamsList names, under the node-driver input's relations, the module streams that have the driver.
const streamsList = "streams"

// Streams returns the module streams that a node must enable for some jobs' packages.
func Streams(p *plan.Plan, jobs []*plan.Job) (streams []string) {
	for _, job := range plan.Closure(jobs...) {
		if job.Spec.Module != nil && job.Axes[spec.DriverAxis] != "" {
			streams = append(streams, render.New(job, p.Catalog).OnNode(p.Stack).Words(p.Catalog.Relations(spec.NodeDriverInput, streamsList))...)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(streams)))
}

// Needs says in words what Sources returns, and where dkms is. It is empty when the stock sources are enough.
func Needs(p *plan.Plan, jobs []*plan.Job) string {
	var needs []string
	for _, source := range append(Sources(p, jobs).Others, dkmsSources(p, jobs)) {
		for _, repo := range source.Repos {
			if !repo.When.Holds(source.Vars) {
				continue
			}
			var errs diag.List // a step that uses the repository reports them
			need := "the repository " + repo.Name
			if container.IsDistros(jobs[0].Distro, repo.Mirror, spec.First(repo.Suite.Expand(source.Vars, &errs))) {
				need = "these components in all of its distro's sources, security too: " + strings.Join(repo.Components, " ")
			} else if address, err := url.Parse(spec.First(repo.URL.Expand(source.Vars, &errs))); err == nil && address.Host != "" {
				need += " from " + address.Hostname()
			}
			if !slices.Contains(needs, need) {
				needs = append(needs, need)
			}
		}
	}
	return strings.Join(needs, "; and ")
}
