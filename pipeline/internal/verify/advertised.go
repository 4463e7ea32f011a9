package verify

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/base/disk"
	"gdrstack/pipeline/internal/build/meta"
	"gdrstack/pipeline/internal/build/output"
	"gdrstack/pipeline/internal/engine"
	"gdrstack/pipeline/internal/input/container"
	"gdrstack/pipeline/internal/input/stock"
	"gdrstack/pipeline/internal/pkgfmt"
	"gdrstack/pipeline/internal/plan"
	"gdrstack/pipeline/internal/plan/render"
	"gdrstack/pipeline/internal/repo"
	"gdrstack/pipeline/internal/report"
	"gdrstack/pipeline/internal/spec"
	"gdrstack/pipeline/internal/spec/vers"
)

// Managers returns the package manager of each distro in a catalogue.
func Managers(catalog *spec.Catalog) repo.Managers {
	managers := repo.Managers{}
	for name, distro := range catalog.Distros {
		apt, _ := distro.Facts.Get("apt")
		managers[name] = repo.Manager{Name: distro.Manager, NeedsKeyFile: apt != "" && vers.Compare(apt, "2.4") < 0}
	}
	return managers
}

// Examples returns the few meta packages that a build advertises for distros with no node package.
// metas are the plan's.
func Examples(r *report.Report, setup repo.Setup, metas []*meta.Package) (names []string) {
	const shown = 6
	for _, pkg := range r.Metas {
		if len(names) < shown && !slices.Contains(names, pkg.Name) && example(r, setup, metas, pkg) != nil {
			names = append(names, pkg.Name)
		}
	}
	return names
}

// example returns the meta package that pkg was made from, if that installs by its name alone and no guide offers better.
func example(r *report.Report, setup repo.Setup, metas []*meta.Package, pkg report.Package) *meta.Package {
	planned := func(pkg report.Package) *meta.Package {
		i := slices.IndexFunc(metas, func(m *meta.Package) bool {
			return m.Name == pkg.Name && m.Version == pkg.Version && m.Distro.Name == pkg.Distro && m.Arch == pkg.Arch
		})
		if i < 0 {
			return nil
		}
		return metas[i]
	}
	offered := slices.ContainsFunc(setup.Guides, func(g repo.Guide) bool { return g.Distro == pkg.Distro && len(g.Offers) > 0 })
	if pkg.Role != report.Meta || offered {
		return nil
	}
	m := planned(pkg)
	if m == nil || len(m.Jobs) == 0 {
		return nil
	}
	// A shard or --only may leave a build with a pin and no driver package. Modules then need more than their name.
	pinned := slices.ContainsFunc(r.Metas, func(other report.Package) bool {
		return other.Distro == pkg.Distro && strings.HasPrefix(other.Name, r.Stack+"-pin-nv")
	})
	for _, job := range m.Jobs {
		if _, _, built := (report.Outputs{{Report: r}}).Built(job.ID); !built || pinned && job.Spec.Module != nil {
			return nil
		}
	}
	return m
}

// repoMount is where a node that follows the printed lines sees the build's repository.
const repoMount = "/inputs/repo"

func (v *verifier) builtRepo() *repo.Repo {
	return repo.InDir(filepath.Join(v.opt.Out, output.RepoDir))
}

// advertised follows the lines that build prints, for each package that it advertises and whose jobs are all in built.
func (v *verifier) advertised(ctx context.Context, built []builtJob) error {
	setup, err := v.builtRepo().SetupOfCopy(ctx, "file://"+repoMount, Managers(v.plan.Catalog))
	if err != nil {
		return err
	}
	v.examples(ctx, setup, built)
	offered, err := v.offeredNodes(setup, built)
	if err != nil {
		return err
	}
	for _, o := range offered {
		v.offer(ctx, o)
	}
	return v.bootNodes(ctx, offered)
}

// among returns the built jobs for some planned ones and all that they use, or nil if one of them is not being verified.
func among(built []builtJob, jobs []*plan.Job) (group []builtJob) {
	for _, job := range plan.Closure(jobs...) {
		i := slices.IndexFunc(built, func(b builtJob) bool { return b.Job == job })
		if i < 0 {
			return nil
		}
		group = append(group, built[i])
	}
	return group
}

// examples installs those for one target, OFED and kernel on one node, one after another.
func (v *verifier) examples(ctx context.Context, setup repo.Setup, built []builtJob) {
	var kinds []spec.Axes
	names, jobs := map[spec.Axes][]string{}, map[spec.Axes][]*plan.Job{}
	shown := Examples(v.report, setup, v.metas)
	for _, pkg := range v.report.Metas {
		if !slices.Contains(shown, pkg.Name) {
			continue
		}
		m := example(v.report, setup, v.metas, pkg)
		if m == nil || among(built, m.Jobs) == nil {
			continue
		}
		kind := kindOfNode(m.Jobs)
		if names[kind] == nil {
			kinds = append(kinds, kind)
		}
		if !slices.Contains(names[kind], m.Name) {
			names[kind], jobs[kind] = append(names[kind], m.Name), append(jobs[kind], m.Jobs...)
		}
	}
	for _, kind := range kinds {
		purpose := strings.TrimSuffix("examples-"+kind[spec.KernelAxis], "-")
		v.onEachNode(among(built, jobs[kind]), purpose, func(n *node) error {
			guide, err := n.guideIn(setup)
			if err != nil {
				return err
			}
			lines := slices.Clone(guide.Add)
			for _, name := range names[kind] {
				lines = append(append(lines, guide.Install(repo.Offer{Package: name})...), n.manager().Remove(name))
			}
			name := "the printed lines install " + strings.Join(names[kind], ", ")
			return n.follow(ctx, setup, jobs[kind], step{name: name, lines: lines, read: func(string) error { return nil }})
		})
	}
}

// kindOfNode returns the axes that decide which sources and which kernel a node for some jobs has.
func kindOfNode(jobs []*plan.Job) spec.Axes {
	kind := jobs[0].Axes.Only(spec.TargetAxes)
	for _, job := range plan.Closure(jobs...) {
		if !job.Axes.IsDefault(spec.OFEDAxis) {
			kind[spec.OFEDAxis] = cmp.Or(kind[spec.OFEDAxis], job.Axes[spec.OFEDAxis])
		}
		kind[spec.KernelAxis] = cmp.Or(kind[spec.KernelAxis], job.Axes[spec.KernelAxis])
	}
	return kind
}

func (n *node) guideIn(setup repo.Setup) (repo.Guide, error) {
	distro := n.group[0].Distro.Name
	for _, guide := range setup.Guides {
		if guide.Distro == distro && string(guide.Format) == n.format {
			return guide, nil
		}
	}
	return repo.Guide{}, diag.Usage("%s has no %s for %s", n.opt.Out, n.format, distro).WithFix("run gdrstack build again")
}

// follow runs a step on a bare root with the stock sources, those that the guide asks for, and the
// package manager's defaults. It records the step as passed before it lets it read its output,
// unless that is a disk to boot.
func (n *node) follow(ctx context.Context, setup repo.Setup, jobs []*plan.Job, do step) error {
	system, err := n.session.Runner.Base(ctx, n.group[0].Axes, n.log)
	if err != nil {
		return err
	}
	sources := stock.Sources(n.plan, jobs)
	cell := cmp.Or(do.cell, kindOfNode(jobs))
	_, vaults := n.kernelHeaders(n.renderFor(cell))
	if system, err = n.withOldKernel(ctx, system, cell, stock.Beside(n.plan, cell, jobs), vaults); err != nil {
		return err
	}
	// A machine has the headers of its kernel, also where only a vault still has them.
	withVaults := sources
	if cell[spec.KernelAxis] != "" {
		withVaults.Others = append(slices.Clone(sources.Others), vaults)
	}
	for _, layer := range do.machine {
		if system, err = n.session.Runner.Extend(ctx, system, "verify", slices.Compact(slices.Sorted(slices.Values(layer))), withVaults, n.log); err != nil {
			return err
		}
	}
	// The root has no sudo, and nobody to answer.
	lines := slices.Concat([]string{`sudo() { "$@"; }`, n.manager().AnswerYes()}, do.lines)
	const sourcesFile = "sources"
	var command engine.Command
	if n.rpmOnDebian() {
		if system, err = n.withRPM(ctx, system, container.Sources{Others: sources.Others}, do.tools...); err != nil {
			return err
		}
		command = container.Shell(render.Script(n.plan.Catalog, n.group[0].inputs.Values, append([]string{describeRootToRPM}, lines...)...))
	} else {
		sources.Defaults = true
		lines = append([]string{n.manager().Suites() + " >" + render.OutDir + "/" + sourcesFile}, lines...)
		if command, err = n.session.Runner.Online(ctx, system, sources, n.log, lines...); err != nil {
			return err
		}
	}
	mounts, err := n.repoMounts(setup)
	if err != nil {
		return err
	}
	command.Mounts = append(mounts, do.mounts...)
	fmt.Fprintln(n.log, render.PhaseMark+do.name)
	return n.session.Runner.RunInTemp(ctx, system, do.name, command, n.log, func(out *os.Root) error {
		if len(do.machine) > 0 {
			return do.read(out.Name())
		}
		result := Result{Check: do.name, Passed: true}
		// A mirror of the user's may lack the security updates, so the result says what the node had.
		if suites, err := out.ReadFile(sourcesFile); err == nil && len(bytes.TrimSpace(suites)) > 0 {
			result.Detail = "beside " + strings.Join(strings.Fields(string(suites)), ", ")
		}
		n.record(result)
		return do.read(out.Name())
	})
}

// withOldKernel installs a kernel that the stock sources may have dropped, and more packages of that kernel. A node for it has them already.
func (n *node) withOldKernel(ctx context.Context, system *container.System, cell spec.Axes, more []string, vaults container.Sources) (*container.System, error) {
	vars := n.plan.Facts(cell)
	providers := plan.Providers(n.plan.Stack, n.plan.Catalog, spec.KernelImageInput, vars)
	if cell[spec.KernelAxis] == "" || len(providers) == 0 {
		return system, nil
	}
	_, placed := n.plan.Stack.Modules.Kernels.Get(cell[spec.KernelAxis])
	if !placed && !slices.ContainsFunc(providers[0].Repos, func(vault spec.Repo) bool { return vault.When.Holds(vars) }) {
		return system, nil
	}
	var errs diag.List
	names := system.Distro.PackageNames(providers[0].Packages.Expand(vars, &errs), vars, &errs)
	if err := errs.Err(); err != nil {
		return nil, err
	}
	sources := container.Sources{Repos: providers[0].Repos, Vars: vars, Others: []container.Sources{vaults}}
	return n.session.Runner.Extend(ctx, system, "verify", append(names, more...), sources, n.log)
}

// repoMounts shows the node its part of the build's repository, with ready files for that place.
func (n *node) repoMounts(setup repo.Setup) ([]engine.Mount, error) {
	first := n.group[0]
	_, packages, err := output.OwnRepo(n.opt.Out, first.Distro, first.Axes[spec.ArchAxis], pkgfmt.Format(n.format))
	if err != nil {
		return nil, err
	}
	top, err := filepath.Abs(filepath.Join(n.opt.Out, output.RepoDir))
	if err != nil {
		return nil, err
	}
	packages.Target = repoMount + filepath.ToSlash(strings.TrimPrefix(packages.Source, top))
	dir, err := n.session.Cache.TempDir()
	if err != nil {
		return nil, err
	}
	mounts := []engine.Mount{packages}
	for _, file := range setup.Files {
		source := filepath.Join(dir, file.Name)
		if err := disk.WriteFile(source, file.Content, 0o644); err != nil {
			return nil, err
		}
		mounts = append(mounts, engine.Mount{Source: source, Target: repoMount + "/" + file.Name})
	}
	return mounts, nil
}
