package container

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/base/digest"
	"gdrstack/pipeline/internal/input/fetch"
	"gdrstack/pipeline/internal/input/lock"
	"gdrstack/pipeline/internal/plan"
	"gdrstack/pipeline/internal/plan/render"
	"gdrstack/pipeline/internal/spec"
	"gdrstack/pipeline/internal/spec/cond"
)

// KernelSources returns where the stack says that a superseded kernel's packages are.
func (r *Runner) KernelSources(distro *spec.Distro, vars cond.Lookup) Sources {
	kernel, _ := r.config.Project.Stack.Modules.Kernels.Get(vars.Get(spec.KernelAxis.String()))
	sources := Sources{Vars: vars}
	if kernel.Snapshot.Value != "" {
		sources = Sources{Repos: distro.Vaults, Vars: lockedAt(kernel.Snapshot.Value, vars), old: true}
	}
	for _, pkg := range kernel.Packages {
		sources.files = append(sources.files, fetch.File{URL: pkg.URL.Value, SHA256: strings.ToLower(pkg.SHA256.Value)})
	}
	return sources
}

// PinLatest takes a plan that may have "kernel: latest", and returns one that has those kernels pinned.
func (r *Runner) PinLatest(ctx context.Context, p *plan.Plan) (_ *plan.Plan, err error) {
	kernels := map[string]string{}
	for _, job := range p.Jobs {
		if target := plan.Target(job.Axes); job.Axes[spec.KernelAxis] == spec.Latest && kernels[target] == "" {
			if kernels[target], err = r.latestKernel(ctx, job.Axes); err != nil {
				return nil, err
			}
		}
	}
	// With only DKMS modules no job needs the kernel, but a node package does. A released lock
	// has no pin for it, and must still serve where nothing can be looked up.
	asked := map[string]bool{}
	for _, node := range p.Nodes() {
		target := plan.Target(node.Axes)
		if node.Axes[spec.KernelAxis] != spec.Latest || kernels[target] != "" || asked[target] {
			continue
		}
		asked[target] = true
		kernel, err := r.latestKernel(ctx, node.Axes)
		switch {
		case err == nil:
			kernels[target] = kernel
		case ctx.Err() != nil:
			return nil, err
		default:
			r.config.Fetcher.Noticef("warning: the node packages of %s will not install until gdrstack lock can look up its latest kernel", target)
		}
	}
	if len(kernels) == 0 {
		return p, nil
	}
	return r.config.Project.PlanWith(kernels)
}

func (r *Runner) latestKernel(ctx context.Context, cell spec.Axes) (string, error) {
	var log strings.Builder
	system, err := r.Base(ctx, cell, &log)
	if err != nil {
		return "", WithLog(err, &log)
	}
	target, catalog := plan.Target(cell), r.config.Project.Catalog
	providers := plan.Providers(r.config.Project.Stack, catalog, spec.KernelAxis.String(), system.vars)
	i := slices.IndexFunc(providers, func(p spec.Provider) bool { return p.Latest != "" })
	if i < 0 {
		return "", diag.At(r.config.Project.Stack.Pos, "no provider can tell the latest kernel of %s", target).WithFix("name the kernel as uname -r prints it")
	}
	pin, err := r.config.Pinner.Pin(lock.LatestInput, target, digest.LatestRequest(target), func() (pin lock.Pin, err error) {
		r.config.Fetcher.Noticef("looking up the latest kernel of %s", target)
		command, err := r.Online(ctx, system, Sources{}, &log, "(\n"+providers[i].Latest+"\n) >"+render.OutDir+"/latest")
		if err != nil {
			return pin, err
		}
		err = r.RunInTemp(ctx, system, "latest kernel", command, &log, func(out *os.Root) error {
			text, err := out.ReadFile("latest")
			pin.Value = strings.TrimSpace(string(text))
			return err
		})
		if _, bad := catalog.CanonicalValue(spec.KernelAxis, spec.Text{Value: pin.Value}); err == nil && (bad != nil || pin.Value == spec.Latest) {
			err = fmt.Errorf("the provider %s gave %q, which is no kernel release", providers[i].Name, pin.Value)
		}
		return pin, WithLog(err, &log)
	})
	if err != nil {
		return "", fmt.Errorf("the latest kernel of %s: %w", target, err)
	}
	return pin.Value, nil
}
