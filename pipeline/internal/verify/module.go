package verify

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/base/shell"
	"gdrstack/pipeline/internal/build/packaging"
	"gdrstack/pipeline/internal/input/container"
	"gdrstack/pipeline/internal/input/stock"
	"gdrstack/pipeline/internal/pkgfmt"
	"gdrstack/pipeline/internal/plan"
	"gdrstack/pipeline/internal/plan/render"
	"gdrstack/pipeline/internal/report"
	"gdrstack/pipeline/internal/spec"
	"gdrstack/pipeline/internal/spec/vers"
	"gdrstack/pipeline/internal/verify/boot"
)

// forDKMSList names, under the kernel-image input's relations, what DKMS needs of a kernel beside its headers.
const forDKMSList = "for-dkms"

// modules tests each set of module packages on a node of its own.
func (v *verifier) modules(ctx context.Context, built []builtJob) error {
	sets := chooseModuleSets(v.plan.Cells, built, v.opt)
	for i, set := range sets {
		for nth, format := range packaging.Formats(v.plan.Stack, set.built[0].Distro) {
			// The formats hold the same modules, so only the first is compiled or booted.
			test := moduleTest{moduleSet: set, hasModules: set.role == report.Module || nth == 0 && set.compiles}
			test.boots = nth == 0 && v.opt.Boot && test.hasModules
			purpose := fmt.Sprintf("%s-%d-%s", set.role, i+1, set.kernel())
			check := func(n *node) error {
				test.node = n
				return test.run(ctx)
			}
			if !test.boots {
				v.onNode(set.built, format, purpose, check)
			} else if err := v.onGuestNode(set.built, format, purpose, check); err != nil {
				return err
			}
		}
	}
	return nil
}

// A moduleTest installs, checks and removes a module set on a node of one package format.
type moduleTest struct {
	*node
	moduleSet
	// hasModules is false for DKMS packages that get no headers, and so compile nothing.
	hasModules bool
	boots      bool
}

// prepare gives the node its vendors' repositories, and returns the packages that it starts with.
// Those that are late must be installed while it seems to run its kernel.
func (m moduleTest) prepare() (tools, late []string, err error) {
	if tools, err = m.packageNames("kmod"); err != nil {
		return nil, nil, err
	}
	vars := m.plan.Facts(m.cell)
	m.vendors = append(m.vendors, m.session.Runner.KernelSources(m.group[0].Distro, vars))
	var errs diag.List
	packagesOf := func(input string) []string {
		providers := plan.Providers(m.plan.Stack, m.plan.Catalog, input, vars)
		if len(providers) == 0 {
			return nil
		}
		m.vendors = append(m.vendors, container.Sources{Repos: providers[0].Repos, Vars: vars})
		return m.group[0].Distro.PackageNames(providers[0].Packages.Expand(vars, &errs), vars, &errs)
	}
	// The packages' own dependencies are installed beforehand, as a layer that the engine can cache.
	compiles := m.role == report.DKMS && m.hasModules
	packagesOf(spec.NodeDriverInput)
	if image := packagesOf(spec.KernelImageInput); m.role == report.Module || m.boots {
		tools = append(tools, image...)
	}
	headers := append(packagesOf(spec.KernelAxis.String()), m.plan.Catalog.Relations(spec.KernelImageInput, forDKMSList).Expand(vars, &errs)...)
	if compiles {
		tools = append(tools, headers...)
	} else if m.role == report.DKMS && !m.rpmOnDebian() {
		// dkms depends on a compiler, which this test never runs. dkms itself must still come with the packages.
		tools = append(tools, m.group[0].Distro.PackageNames([]string{"c-compiler"}, vars, &errs)...)
	}
	// A node's own OFED and driver may be DKMS packages, which need headers to build their modules.
	for _, input := range m.nodeInputs(&errs) {
		switch names := packagesOf(input); {
		case !compiles && !m.boots:
		case input == spec.KernelAxis.String():
			tools = append(tools, headers...)
		case m.buildsForRunningKernel():
			late = append(late, names...)
		default:
			tools = append(tools, names...)
		}
	}
	if m.boots {
		tools = append(tools, m.group[0].Distro.PackageNames([]string{"mount"}, vars, &errs)...)
		if m.certificate() != "" {
			tools = append(tools, keyTool)
		}
	}
	return tools, late, errs.Err()
}

// nodeInputs returns the inputs whose modules the set depends on and the stack does not build, such as OFED.
func (m moduleTest) nodeInputs(errs *diag.List) []string {
	var inputs []string
	for _, job := range plan.Closure(m.cellJobs...) {
		if job.Spec.Module != nil && len(job.Spec.Module.Modules) == 0 {
			inputs = append(inputs, job.Spec.Inputs.Expand(job.Vars, new(diag.List))...) // the plan has checked them
		}
	}
	for _, b := range m.built {
		inputs = append(inputs, b.Spec.Module.NodeInputs.Expand(b.Vars, errs)...)
	}
	return slices.Compact(slices.Sorted(slices.Values(inputs)))
}

func (m moduleTest) run(ctx context.Context) error {
	tools, late, err := m.prepare()
	if err != nil {
		return err
	}
	var packages []string
	var jobs []*plan.Job
	var installed []jobProbe
	for _, b := range m.built {
		jobs, packages = append(jobs, b.Job), append(packages, b.names(m.format, m.role)...)
		job := b.inputs.OnNode(m.plan.Stack)
		job.Values = render.WithFormat(m.format, job.Values)
		installed = append(installed, m.installedProbe(job))
		for _, check := range job.Checks() {
			installed, tools = append(installed, jobProbe{job: b.ID, probe: check.Probe}), append(tools, check.Tools...)
		}
		if err := job.Err(); err != nil {
			return err
		}
	}
	typed := append(m.metaNames(), packages...)
	lines := append(m.pinLines(), m.manager().EnableStreams(stock.Streams(m.plan, jobs)...))
	if len(late) > 0 {
		lines = append(lines, m.manager().Install(late...))
	}
	lines = m.asIfRunning(m.kernel(), append(lines, m.manager().Install(typed...)))
	for i, p := range installed {
		lines = append(lines, p.command(i))
	}
	var test boot.Test
	if m.boots {
		if test, err = m.bootTest(ctx); err != nil {
			return err
		}
		lines = append(lines, "(\n"+test.StageScript(render.OutDir+"/"+bootDir)+")")
	}
	gone := moduleLeftovers(packages).probe()
	lines = append(lines, m.manager().Remove(typed...), gone.command(len(installed)))

	name := fmt.Sprintf("install and remove %s, with signatures checked", strings.Join(typed, ", "))
	return m.runStep(ctx, step{name: name, tools: tools, lines: lines, read: func(outDir string) error {
		m.record(Result{Check: name, Passed: true})
		if err := m.recordProbes(outDir, append(installed, gone)); err != nil || !m.boots {
			return err
		}
		return m.boot(ctx, test, outDir)
	}})
}

// pinLines gives the node the pin of its driver, as the printed lines do.
func (m moduleTest) pinLines() (lines []string) {
	name := m.plan.PinPackage(&plan.Node{Axes: m.cell})
	if len(m.listed(name)) > 0 {
		return []string{m.manager().Install(name)}
	}
	// Only the first shard has the package, so the others get its files.
	for _, pin := range m.metas {
		if m.report.Shard == "" || pin.Name != name || pin.Distro != m.group[0].Distro || !slices.Contains(pin.Formats, pkgfmt.Format(m.format)) {
			continue
		}
		for _, file := range pin.Files {
			lines = append(lines, "printf %s "+shell.Quote(string(file.Content))+" | install -D -m 644 /dev/stdin "+shell.Quote(file.Path))
		}
	}
	return lines
}

// metaNames returns the aliases and the kernel series packages that install this set, as an admin would type
// them. It returns none if they could install anything else.
func (m moduleTest) metaNames() []string {
	var names []string
	_, own := vers.KernelSeries(m.kernel())
	for _, job := range m.cellJobs {
		inSet := slices.ContainsFunc(m.built, func(b builtJob) bool { return b.ID == job.ID })
		if inSet && m.role == report.Module {
			// A series package follows the newest kernel, which may not be this one.
			newer := func(p report.Package) bool { return vers.Compare(p.Version, own) > 0 }
			if slices.ContainsFunc(m.listed(job.SeriesPackage()), newer) {
				return nil
			}
			names = append(names, job.SeriesPackage())
		}
		if !job.Aliased || !inSet && (job.Spec.Module != nil || m.role != report.Module) {
			continue
		}
		for _, alias := range job.Spec.Aliases {
			if alias.When.Holds(render.WithFormat(m.format, job.Vars)) {
				names = append(names, alias.Name)
			}
		}
	}
	notAliased := func(b builtJob) bool { return m.plan.Stack.Modules.Aliases && !b.Aliased }
	// An alias may point at a module of another set, and a shard may lack what an alias requires.
	if m.report.Shard != "" || slices.ContainsFunc(m.built, notAliased) {
		return nil
	}
	return slices.DeleteFunc(names, func(name string) bool { return len(m.listed(name)) == 0 })
}

// listed returns the versions of a meta package that this node can install.
func (m moduleTest) listed(name string) []report.Package {
	return slices.DeleteFunc(slices.Clone(m.report.Metas), func(p report.Package) bool {
		return p.Name != name || p.Format != m.format || p.Distro != m.cell[spec.DistroAxis] || p.Arch != m.cell[spec.ArchAxis]
	})
}

// installedProbe checks that the modules are in place. Install scripts exit 0 even when they are not.
func (m moduleTest) installedProbe(job *render.Job) jobProbe {
	if !m.hasModules {
		return jobProbe{job: job.ID, probe: render.Probe{
			Name: "DKMS has it (--dkms also compiles it)", Expect: ": (added|built|installed)",
			Script: shell.Join("dkms", "status", "-m", job.Package),
		}}
	}
	probe := render.Probe{Name: "modprobe finds its modules for " + m.kernel()}
	owner := "/" + job.Package + "/"
	if m.role == report.DKMS {
		probe.Name, owner = "DKMS builds its modules for "+m.kernel(), ".ko"
		probe.Script = fmt.Sprintf("%s | grep ': installed' || { tail -n 15 /var/lib/dkms/%s/*/build/make.log; exit 1; }\n",
			shell.Join("dkms", "status", "-m", job.Package, "-k", m.kernel()), shell.Quote(job.Package))
	}
	for _, module := range job.Modules() {
		probe.Script += fmt.Sprintf("file=$(%s)\necho \"$file\"\n[[ $file = *%s* ]]\n",
			shell.Join("modinfo", "-n", "-k", m.kernel(), module.Name), shell.Quote(owner))
	}
	return jobProbe{job: job.ID, probe: probe}
}
