// Package verify installs a build's packages from its signed repository with
// the real package manager, in clean containers, and runs the recipes' checks.
package verify

import (
	"context"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/build/meta"
	"gdrstack/pipeline/internal/build/output"
	"gdrstack/pipeline/internal/input/container"
	"gdrstack/pipeline/internal/input/provision"
	"gdrstack/pipeline/internal/plan"
	"gdrstack/pipeline/internal/repo"
	"gdrstack/pipeline/internal/report"
	"gdrstack/pipeline/internal/spec"
	"gdrstack/pipeline/internal/verify/boot"
)

// Options say what to verify.
type Options struct {
	Out string
	// Only limits it to some components and what they need.
	Only []string
	// Boot also loads the kernel modules in their kernels, under QEMU.
	Boot bool
	// Emulate keeps QEMU from trying KVM.
	Emulate bool
	// DKMS also has the DKMS packages compile their modules.
	DKMS bool
	// Node also boots each node package's installed root.
	Node bool
	// NodeImages are images to boot in the same way, by their nodes' axes. Each is a tar or a layout's directory.
	NodeImages map[spec.Axes]string
	// UpgradeFrom is a published repository. A node starts with its packages, and upgrades to this build's.
	UpgradeFrom *repo.Repo
	// Cluster also boots two nodes, and runs MPI between them over RDMA.
	Cluster bool
	// Jobs is how many processors the containers, or the guests, may use together.
	Jobs int
	// Program is gdrstack's own file, for doctor on a booted node. A program that embeds gdrstack has none.
	Program string
}

func (o Options) bootsNodes() bool { return o.Node || o.Cluster || o.UpgradeFrom != nil }

// A Result is one check on one kind of node.
type Result struct {
	// Node names the distro, the architecture and the package format.
	Node   string `json:"node"`
	Job    string `json:"job,omitempty"`
	Check  string `json:"check"`
	Passed bool   `json:"passed"`
	// Verdict says how far a module got in a booted kernel.
	Verdict boot.Verdict `json:"verdict,omitempty"`
	// Detail says why it failed, or what exactly a pass means.
	Detail string   `json:"detail,omitempty"`
	Output []string `json:"output,omitempty"`
	// Skipped says that the check could not be made, and Detail why. It counts as passed.
	Skipped bool `json:"skipped,omitempty"`
	// Console is the console log of the guest that it ran in, as a path below the output directory.
	Console string `json:"console,omitempty"`
}

// A builtJob is a job with the packages that a build made of it.
type builtJob struct {
	*plan.Job
	inputs   *provision.Inputs
	packages []report.Package
}

// names returns its packages of a format that have one of the roles.
func (b builtJob) names(format string, roles ...report.Role) []string {
	var names []string
	for _, pkg := range b.packages {
		if pkg.Format == format && slices.Contains(roles, pkg.Role) {
			names = append(names, pkg.Name)
		}
	}
	return names
}

type verifier struct {
	session *provision.Session
	plan    *plan.Plan
	opt     Options
	report  *report.Report
	// metas are those that the plan calls for.
	metas []*meta.Package

	// nodes are in the order of the results, which is not that in which they run.
	nodes      []*node
	containers pool

	machine *boot.Machine
	guests  guestSpecs
	helpers map[spec.Axes]boot.Helpers
}

// Run verifies the build in the output directory. The results come back beside the error of a failed check.
func Run(ctx context.Context, session *provision.Session, p *plan.Plan, opt Options) ([]Result, error) {
	v := &verifier{session: session, plan: p, opt: opt, machine: boot.NewMachine(opt.Emulate), helpers: map[spec.Axes]boot.Helpers{}}
	built, err := v.readBuild(ctx)
	if err != nil {
		return nil, err
	}
	// CI may run more shards than the stack has jobs for.
	if len(built) == 0 && v.report.Shard != "" {
		session.Notice("the shard " + v.report.Shard + " has no job to verify")
		return []Result{}, nil
	}
	if v.metas, err = meta.ForPlan(p, session.Pinner); err != nil {
		return nil, err
	}
	if v.guests, err = readGuestSpecs(); err != nil {
		return nil, err
	}
	if err := v.checkQEMU(built); err != nil {
		return nil, err
	}
	err = v.containers.run(ctx, containersFor(opt.Jobs, runtime.GOMAXPROCS(0)), func(ctx context.Context) error { return v.schedule(ctx, built) })
	var results []Result
	for _, n := range v.nodes {
		results = append(results, n.results...)
	}
	failed := len(slices.DeleteFunc(slices.Clone(results), func(r Result) bool { return r.Passed }))
	switch {
	case err != nil:
		return results, err
	case len(results) == 0:
		return nil, fmt.Errorf("%s has no deb or rpm to verify", opt.Out)
	case failed > 0:
		return results, fmt.Errorf("%d of %d checks failed; the logs are in %s", failed, len(results), filepath.Join(opt.Out, "logs"))
	}
	return results, nil
}

// schedule runs the tests in guests, and gives the pool those in containers.
func (v *verifier) schedule(ctx context.Context, built []builtJob) error {
	var userSpace, modules []builtJob
	for _, b := range built {
		if b.Spec.Module != nil {
			modules = append(modules, b)
		} else if len(b.packages) > 0 {
			userSpace = append(userSpace, b)
		}
	}
	// Two OFEDs cannot be on one node; all else for a target is installed side by side.
	for _, group := range groupBy(userSpace, spec.TargetAxes.With(spec.OFEDAxis)) {
		v.onEachNode(group, "user-space", func(n *node) error { return v.userSpace(ctx, n) })
	}
	if err := v.modules(ctx, modules); err != nil || len(v.nodes) == 0 {
		return err
	}
	if err := v.advertised(ctx, built); err != nil {
		return err
	}
	return v.bootImages(ctx, built)
}

// checkQEMU fails before the long work, if a guest will be needed that this host cannot run.
func (v *verifier) checkQEMU(built []builtJob) error {
	for _, b := range built {
		if b.Spec.Module != nil && (v.opt.Boot || v.opt.bootsNodes() || len(v.opt.NodeImages) > 0) {
			if err := boot.Check(b.Axes[spec.ArchAxis]); err != nil {
				return err
			}
		}
	}
	return nil
}

// readBuild reads the report, and returns the jobs to verify.
func (v *verifier) readBuild(ctx context.Context) (built []builtJob, err error) {
	if v.report, err = report.Read(v.opt.Out); err != nil {
		return nil, err
	}
	if err := output.CheckListed(ctx, report.Output{Dir: v.opt.Out, Report: v.report}); err != nil {
		return nil, err
	}
	// A shard's output holds all that its jobs need, so it is verified alone.
	shard, err := plan.ParseShard(v.report.Shard)
	if err != nil {
		return nil, err
	}
	jobs, err := v.plan.Select(v.opt.Only, shard)
	if err != nil {
		return nil, err
	}
	for _, job := range jobs {
		i := slices.IndexFunc(v.report.Jobs, func(ran report.Job) bool { return ran.ID == job.ID && ran.Status.OK() })
		if i < 0 {
			return nil, diag.Usage("%s has no packages of the job %s", v.opt.Out, job.ID).
				WithFix("run gdrstack build, or verify what was built with --only")
		}
		var log strings.Builder
		inputs, err := v.session.Inputs(ctx, job, &log)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", job.ID, container.WithLog(err, &log))
		}
		built = append(built, builtJob{job, inputs, v.report.Jobs[i].Packages})
	}
	return built, nil
}

// groupBy groups jobs by their values of some axes. A job that lacks one of the axes joins every group that
// matches its other values.
func groupBy(built []builtJob, set spec.AxisSet) [][]builtJob {
	fits := func(b builtJob, key spec.Axes) bool { return b.Axes.Only(set).Within(key) }
	var groups [][]builtJob
	var seen []spec.Axes
	for _, b := range built {
		key := b.Axes.Only(set)
		narrower := slices.ContainsFunc(built, func(other builtJob) bool {
			return other.Axes.Only(set) != key && fits(b, other.Axes.Only(set))
		})
		if !narrower && !slices.Contains(seen, key) {
			seen = append(seen, key)
			groups = append(groups, slices.DeleteFunc(slices.Clone(built), func(other builtJob) bool { return !fits(other, key) }))
		}
	}
	return groups
}
