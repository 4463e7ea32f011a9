package verify

import (
	"context"
	"fmt"
	"slices"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/base/shell"
	"gdrstack/pipeline/internal/build/packaging"
	"gdrstack/pipeline/internal/pkgfmt"
	"gdrstack/pipeline/internal/plan"
	"gdrstack/pipeline/internal/plan/render"
	"gdrstack/pipeline/internal/repo"
	"gdrstack/pipeline/internal/report"
	"gdrstack/pipeline/internal/spec"
	"gdrstack/pipeline/internal/spec/yamlfile"
	"gdrstack/specs"
)

// offer installs a node package by the printed lines on a node of its own, checks that node, and removes the packages.
func (v *verifier) offer(ctx context.Context, setup repo.Setup, guide repo.Guide, offer repo.Offer, built []builtJob) error {
	nodes := v.plan.Nodes()
	i := slices.IndexFunc(nodes, func(n *plan.Node) bool {
		return v.plan.DriverPackage(n) == offer.Driver && packaging.Version(n.Version) == offer.Version &&
			n.Axes[spec.DistroAxis] == guide.Distro && n.Axes[spec.ArchAxis] == offer.Arch
	})
	if i < 0 {
		return diag.Usage("%s has %s %s, which the stack does not make", v.opt.Out, offer.Driver, offer.Version).WithFix("run gdrstack build again")
	}
	planned := nodes[i]
	jobs := slices.Concat(planned.Modules, planned.Driver)
	if offer.Package != offer.Driver && offer.Package != v.plan.Stack.Name.Value+"-driver" {
		jobs = planned.Jobs()
	}
	group := among(built, jobs)
	if group == nil || !slices.Contains(packaging.Formats(v.plan.Stack, group[0].Distro), guide.Format) {
		return nil
	}
	return v.onNode(group, guide.Format, offer.Package, func(n *node) error {
		w := wholeNode{node: n, planned: planned}
		do, err := w.step(ctx, slices.Concat(guide.Add, guide.Install(offer)))
		if err != nil {
			return err
		}
		do.name = "the printed lines install " + offer.Package
		if n.rpmOnDebian() {
			do.tools = append(do.tools, w.systemPackages(offer)...)
		}
		return n.follow(ctx, setup, jobs, do)
	})
}

// A wholeNode is a node that installs a node package or a driver package.
type wholeNode struct {
	*node
	planned *plan.Node
}

// step returns the printed lines, and after them the checks and the removal.
func (w wholeNode) step(ctx context.Context, printed []string) (do step, err error) {
	ofNode, err := w.nodeProbes()
	if err != nil {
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
	do.lines = printed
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

// nodeChecksFile holds the checks of every node.
const nodeChecksFile = "node/checks.yaml"

func (w wholeNode) nodeProbes() (probes []jobProbe, err error) {
	data, err := specs.FS.ReadFile(nodeChecksFile)
	if err != nil {
		return nil, err
	}
	var file struct {
		Format int          `yaml:"format,required"`
		Checks []spec.Check `yaml:"checks,required"`
	}
	if _, errs := yamlfile.Decode("specs/"+nodeChecksFile, data, spec.Format, &file); len(errs) > 0 {
		return nil, errs.Err()
	}
	// They are rendered as the checks of a job that has all of the node's axes.
	planned := &plan.Job{Axes: w.planned.Axes, Spec: &spec.JobRecipe{Checks: file.Checks}, Distro: w.group[0].Distro,
		Vars: plan.Facts(w.plan.Stack, w.plan.Catalog, w.planned.Axes)}
	job := render.New(planned, w.plan.Catalog).OnNode(w.plan.Stack)
	for _, check := range job.Checks() {
		probes = append(probes, jobProbe{probe: check.Probe})
	}
	return probes, job.Err()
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
	gone := removedProbe(append(modules, stack+"-driver", stack+".driver", stack+"-pin"))
	gone.probe.Script += fmt.Sprintf("find %s %s 2>/dev/null || true\nfind /etc /usr /lib/ -lname %s\n",
		shell.Quote(root), shell.Quote("/var/lib/"+stack+"-driver"), shell.Quote(root+"/*"))
	return gone
}
