package verify

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/base/shell"
	"gdrstack/pipeline/internal/build"
	"gdrstack/pipeline/internal/input/container"
	"gdrstack/pipeline/internal/plan"
	"gdrstack/pipeline/internal/plan/render"
	"gdrstack/pipeline/internal/report"
	"gdrstack/pipeline/internal/spec"
	"gdrstack/pipeline/internal/spec/cond"
	"gdrstack/pipeline/internal/spec/vers"
	"gdrstack/pipeline/internal/verify/boot"
)

// A kit is module packages of one role that one node of a cell can have together.
type kit struct {
	cell spec.Axes
	// jobs are all those of the cell.
	jobs     []*plan.Job
	role     report.Role
	subjects []subject
	// compiles is true for DKMS packages that get headers.
	compiles bool
}

func (k kit) kernel() string { return k.cell[spec.KernelAxis] }

func (v *verifier) modules(ctx context.Context, subjects []subject) error {
	kits := v.kits(subjects)
	machine := boot.NewMachine(v.opt.Emulate)
	for _, k := range kits {
		if err := boot.Check(k.cell[spec.ArchAxis]); v.opt.Boot && err != nil {
			return err
		}
	}
	for i, k := range kits {
		// The formats hold the same modules, so only the first is compiled or booted.
		first := true
		err := v.onEachNode(k.subjects, fmt.Sprintf("%s-%d-%s", k.role, i+1, k.kernel()), func(n *node) error {
			run := kitRun{node: n, kit: k, hasModules: k.role == report.Module || first && k.compiles}
			if first && v.opt.Boot && run.hasModules {
				run.machine = machine
			}
			first = false
			return run.run(ctx)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// kits returns the fewest kits that cover each package in each company that its cells give it.
func (v *verifier) kits(subjects []subject) []kit {
	var kits []kit
	seen := map[string]bool{}
	for _, role := range []report.Role{report.Module, report.DKMS} {
		for _, cell := range v.plan.Cells {
			inCell := slices.DeleteFunc(slices.Clone(subjects), func(s subject) bool {
				return !slices.Contains(cell.Jobs, s.Job.Job) || !slices.ContainsFunc(s.packages, func(p report.Package) bool { return p.Role == role })
			})
			for _, round := range rounds(inCell) {
				var ids []string
				for _, s := range round {
					ids = append(ids, s.ID)
				}
				// Where nothing is prebuilt, DKMS is the only way to boot the modules in each kernel.
				needed := role == report.DKMS && v.opt.Boot && slices.ContainsFunc(round, func(s subject) bool { return cell.ReliesOn(s.Job.Job) })
				if needed {
					ids = append(ids, cell.Axes[spec.KernelAxis])
				}
				if key := strings.Join(ids, " "); !seen[key] {
					seen[key] = true
					kits = append(kits, kit{cell.Axes, cell.Jobs, role, round, needed || v.opt.DKMS})
				}
			}
		}
	}
	return kits
}

// rounds parts the subjects that exclude each other. One with no rival is in every round.
func rounds(subjects []subject) [][]subject {
	var slots []string
	rivals := map[string][]subject{}
	count := 0
	for _, s := range subjects {
		slot := s.ModuleSlot()
		if rivals[slot] == nil {
			slots = append(slots, slot)
		}
		rivals[slot] = append(rivals[slot], s)
		count = max(count, len(rivals[slot]))
	}
	all := make([][]subject, count)
	for i := range all {
		for _, slot := range slots {
			all[i] = append(all[i], rivals[slot][min(i, len(rivals[slot])-1)])
		}
	}
	return all
}

// A kitRun is a kit on a node of one package format.
type kitRun struct {
	*node
	kit
	// hasModules is false for DKMS packages that get no headers, and so compile nothing.
	hasModules bool
	// machine, if set, boots the node.
	machine *boot.Machine
}

// prepare gives the node its vendors' repositories, and returns the packages that it starts with.
func (r kitRun) prepare() (tools []string, err error) {
	if tools, err = r.translate("kmod"); err != nil {
		return nil, err
	}
	vars := plan.Facts(r.plan.Stack, r.plan.Catalog, r.cell)
	r.vendors = append(r.vendors, r.session.Runner.KernelSources(r.group[0].Distro, vars))
	var errs diag.List
	add := func(input string, install bool) {
		providers := plan.Providers(r.plan.Stack, r.plan.Catalog, input, vars)
		if len(providers) == 0 {
			return
		}
		r.vendors = append(r.vendors, container.Sources{Repos: providers[0].Repos, Vars: vars})
		if install {
			tools = append(tools, r.group[0].Distro.PackageNames(providers[0].Packages.Expand(vars, &errs), vars, &errs)...)
		}
	}
	// What the packages require comes now, as a layer that the engine can keep.
	compiles := r.role == report.DKMS && r.hasModules
	add(spec.NodeDriverInput, false)
	add(spec.KernelImageInput, r.role == report.Module || r.machine != nil)
	add(spec.KernelAxis.String(), compiles)
	// The nodes' own OFED and driver may come as DKMS packages, which need headers to give any module.
	for _, input := range r.inputsBelow(&errs) {
		add(input, compiles || r.machine != nil)
	}
	if r.machine != nil {
		tools = append(tools, r.group[0].Distro.PackageNames([]string{"mount"}, vars, &errs)...)
	}
	return tools, errs.Err()
}

// inputsBelow returns the inputs that stand for modules which the nodes get elsewhere.
func (r kitRun) inputsBelow(errs *diag.List) []string {
	var inputs []string
	for _, job := range plan.Closure(r.jobs...) {
		if job.Spec.Module != nil && len(job.Spec.Module.Modules) == 0 {
			inputs = append(inputs, job.Spec.Inputs.Expand(job.Vars, new(diag.List))...) // the plan has checked them
		}
	}
	for _, s := range r.subjects {
		inputs = append(inputs, s.Spec.Module.NodeInputs.Expand(s.Vars, errs)...)
	}
	return slices.Compact(slices.Sorted(slices.Values(inputs)))
}

func (r kitRun) run(ctx context.Context) error {
	tools, err := r.prepare()
	if err != nil {
		return err
	}
	var packages []string
	var installed []trial
	for _, s := range r.subjects {
		packages = append(packages, s.names(r.format, r.role)...)
		job := s.OnNode(r.plan.Stack)
		job.Values = render.Layered(cond.Vars{"format": r.format}, job.Values)
		installed = append(installed, r.presence(job))
		for _, check := range job.Checks() {
			installed, tools = append(installed, trial{job: s.ID, probe: check.Probe}), append(tools, check.Tools...)
		}
		if err := job.Err(); err != nil {
			return err
		}
	}
	typed := append(r.shortNames(), packages...)
	lines := []string{r.manager().Install(typed...)}
	for i, t := range installed {
		lines = append(lines, t.command(i))
	}
	if r.machine != nil {
		lines = append(lines, "(\n"+r.bootTest().StageScript(render.OutDir+"/"+bootDir)+")")
	}
	gone := r.absence(packages)
	lines = append(lines, r.manager().Remove(typed...), gone.command(len(installed)))

	name := fmt.Sprintf("install and remove %s, with signatures checked", strings.Join(typed, ", "))
	return r.node.run(ctx, visit{name: name, tools: tools, lines: lines, read: func(outDir string) error {
		r.record(Result{Check: name, Passed: true})
		if err := r.judge(outDir, append(installed, gone)); err != nil || r.machine == nil {
			return err
		}
		return r.boot(ctx, outDir)
	}})
}

// shortNames returns the aliases and the series packages that stand for the kit.
func (r kitRun) shortNames() []string {
	var names []string
	_, own := vers.KernelSeries(r.kernel())
	for _, job := range r.jobs {
		inKit := slices.ContainsFunc(r.subjects, func(s subject) bool { return s.ID == job.ID })
		if inKit && r.role == report.Module {
			// They would bring a newer kernel's packages.
			if slices.ContainsFunc(r.metas(build.SeriesPackage(job)), func(p report.Package) bool { return vers.Compare(p.Version, own) > 0 }) {
				return nil
			}
			names = append(names, build.SeriesPackage(job))
		}
		if !job.Aliased || !inKit && (job.Spec.Module != nil || r.role != report.Module) {
			continue
		}
		for _, alias := range job.Spec.Aliases {
			if alias.When.Holds(render.Layered(cond.Vars{"format": r.format}, job.Vars)) {
				names = append(names, alias.Name)
			}
		}
	}
	// An alias may install another kit's module, and a shard has only some packages.
	if r.report.Shard != "" || slices.ContainsFunc(r.subjects, func(s subject) bool { return r.plan.Stack.Modules.Aliases && !s.Aliased }) {
		return nil
	}
	return slices.DeleteFunc(names, func(name string) bool { return len(r.metas(name)) == 0 })
}

// metas returns the versions of a meta package that this node can install.
func (r kitRun) metas(name string) []report.Package {
	return slices.DeleteFunc(slices.Clone(r.report.Metas), func(p report.Package) bool {
		return p.Name != name || p.Format != r.format || p.Distro != r.cell[spec.DistroAxis] || p.Arch != r.cell[spec.ArchAxis]
	})
}

// presence checks that an install did its work, which its exit status never says.
func (r kitRun) presence(job *render.Job) trial {
	if !r.hasModules {
		return trial{job: job.ID, probe: render.Probe{Name: "DKMS has it (--dkms also compiles it)", Expect: ": (added|built|installed)", Script: shell.Join("dkms", "status", "-m", job.Package)}}
	}
	probe := render.Probe{Name: "modprobe finds its modules for " + r.kernel()}
	owner := "/" + job.Package + "/"
	if r.role == report.DKMS {
		probe.Name, owner = "DKMS builds its modules for "+r.kernel(), ".ko"
		probe.Script = fmt.Sprintf("%s | grep ': installed' || { tail -n 15 /var/lib/dkms/%s/*/build/make.log; exit 1; }\n",
			shell.Join("dkms", "status", "-m", job.Package, "-k", r.kernel()), shell.Quote(job.Package))
	}
	for _, module := range job.Modules() {
		probe.Script += fmt.Sprintf("file=$(%s)\necho \"$file\"\n[[ $file = *%s* ]]\n", shell.Join("modinfo", "-n", "-k", r.kernel(), module.Name), shell.Quote(owner))
	}
	return trial{job: job.ID, probe: probe}
}

// absence relies on every path of a module package holding its name.
func (r kitRun) absence(packages []string) trial {
	var script string
	for _, name := range packages {
		script += fmt.Sprintf("find /lib/modules/ /etc /usr/lib /usr/libexec /usr/share /usr/src /var/lib/dkms -name %s 2>/dev/null || true\n", shell.Quote("*"+name+"*"))
		script += fmt.Sprintf("grep -lsF %s /lib/modules/*/modules.dep || true\n", shell.Quote(name))
	}
	return trial{probe: render.Probe{Name: "removal leaves nothing", Reject: "^/", Script: script}}
}
