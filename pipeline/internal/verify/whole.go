package verify

import (
	"context"
	"slices"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/build/packaging"
	"gdrstack/pipeline/internal/pkgfmt"
	"gdrstack/pipeline/internal/plan"
	"gdrstack/pipeline/internal/repo"
	"gdrstack/pipeline/internal/report"
	"gdrstack/pipeline/internal/spec"
)

// An offeredNode is a node package that the printed lines install, with its jobs.
type offeredNode struct {
	repo.Offer
	setup   repo.Setup
	guide   repo.Guide
	planned *plan.Node
	jobs    []*plan.Job
	group   []builtJob
}

// offeredNodes returns those of a repository whose jobs are all in built.
func (v *verifier) offeredNodes(setup repo.Setup, built []builtJob) (offered []offeredNode, err error) {
	nodes := v.plan.Nodes()
	for _, guide := range setup.Guides {
		for _, offer := range guide.Offers {
			i := slices.IndexFunc(nodes, func(n *plan.Node) bool {
				return v.plan.DriverPackage(n) == offer.Driver && packaging.Version(n.Version) == offer.Version &&
					n.Axes[spec.DistroAxis] == guide.Distro && n.Axes[spec.ArchAxis] == offer.Arch
			})
			if i < 0 {
				return nil, diag.Usage("%s has %s %s, which the stack does not make", v.opt.Out, offer.Driver, offer.Version).WithFix("run gdrstack build again")
			}
			o := offeredNode{Offer: offer, setup: setup, guide: guide, planned: nodes[i], jobs: slices.Concat(nodes[i].Modules, nodes[i].Driver)}
			if offer.Package != offer.Driver && offer.Package != v.plan.Stack.Name.Value+"-driver" {
				o.jobs = o.planned.Jobs()
			}
			if o.group = among(built, o.jobs); o.group != nil && slices.Contains(packaging.Formats(v.plan.Stack, o.group[0].Distro), guide.Format) {
				offered = append(offered, o)
			}
		}
	}
	return offered, nil
}

// printed returns the lines that add the repository and install the package.
func (o offeredNode) printed() []string { return slices.Concat(o.guide.Add, o.guide.Install(o.Offer)) }

// offer installs a node package by the printed lines on a node of its own, checks that node, and removes the packages.
func (v *verifier) offer(ctx context.Context, o offeredNode) {
	n := v.newNode(o.group, o.guide.Format, o.Package)
	check := func(n *node) error {
		w := wholeNode{node: n, planned: o.planned}
		do, err := w.step(ctx, o.printed())
		if err != nil {
			return err
		}
		do.name, do.cell = "the printed lines install "+o.Package, o.planned.Axes
		if n.rpmOnDebian() {
			do.tools = append(do.tools, w.systemPackages(o.Offer)...)
		}
		return n.follow(ctx, o.setup, o.jobs, do)
	}
	// No other test installs as much.
	v.containers.addLong(func() error { return n.run(o.Package, check) })
}

// A wholeNode is a node that installs a node package or a driver package.
type wholeNode struct {
	*node
	planned *plan.Node
}

// step returns the printed lines, and after them the checks and the removal.
func (w wholeNode) step(ctx context.Context, printed []string) (do step, err error) {
	onNode := w.renderFor(w.planned.Axes)
	ofNode := probesOf(onNode, w.guests.Installed)
	if err := onNode.Err(); err != nil {
		return do, err
	}
	var ofParts []jobProbe
	var modules []string
	for _, b := range w.group {
		if slices.Contains(w.planned.Modules, b.Job) {
			test := moduleTest{node: w.node, moduleSet: moduleSet{cell: w.planned.Axes, role: report.Module}, hasModules: true}
			if !b.IsPrebuiltModule() {
				// Only the distro's own package manager brings DKMS the kernel's headers.
				test.role, test.hasModules = report.DKMS, !w.rpmOnDebian()
			}
			ofNode, modules = append(ofNode, test.installedProbe(b.inputs.Job)), append(modules, b.Package)
		}
		if b.IsDriverPart() {
			checks, err := w.checksOf(ctx, b, &do)
			if err != nil {
				return do, err
			}
			for _, check := range checks {
				ofParts = append(ofParts, jobProbe{job: b.ID, probe: check})
			}
		}
	}
	do.lines = w.asIfRunning(w.planned.Axes[spec.KernelAxis], printed)
	var probes []jobProbe
	run := func(more ...jobProbe) {
		for _, p := range more {
			do.lines, probes = append(do.lines, p.command(len(probes))), append(probes, p)
		}
	}
	run(ofNode...)
	// The checks' tools come late, since their dependencies could hide one that a package forgot.
	if len(do.tools) > 0 && !w.rpmOnDebian() {
		do.lines = append(do.lines, w.manager().Install(do.tools...))
	}
	run(ofParts...)
	do.lines = append(do.lines, w.manager().RemoveInstalled(w.ownPackages()...))
	run(w.removedProbe(modules))
	do.read = func(outDir string) error { return w.recordProbes(outDir, probes) }
	return do, nil
}

// ownPackages names all that the build has for this node.
func (w wholeNode) ownPackages() (names []string) {
	for _, pkg := range w.report.Packages() {
		if pkg.Format == w.format && pkg.Distro == w.group[0].Distro.Name && pkg.Role != report.Alias {
			names = append(names, pkg.Name)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// systemPackages names the first choice of each dependency of the driver's rpm that is not of this stack.
func (w wholeNode) systemPackages(offer repo.Offer) (names []string) {
	own := w.ownPackages()
	for _, m := range w.metas {
		if m.Name != offer.Driver || m.Version != offer.Version || m.Distro != w.group[0].Distro || m.Arch != offer.Arch || !slices.Contains(m.Formats, pkgfmt.RPM) {
			continue
		}
		for _, need := range m.Depends {
			if !slices.Contains(own, need.Name) {
				names = append(names, need.Name)
			}
		}
	}
	return names
}

// removedProbe looks for what the packages and their scripts leave: files that have their names, and links into the prefix.
func (w wholeNode) removedProbe(modules []string) jobProbe {
	stack, root := w.plan.Stack.Name.Value, w.plan.Stack.Root()
	gone := moduleLeftovers(append(modules, stack+"-driver", stack+".driver", stack+"-pin"))
	gone.paths, gone.prefix, gone.linked = []string{root, "/var/lib/" + stack + "-driver"}, root, []string{"/etc", "/usr", "/lib/"}
	return gone.probe()
}
