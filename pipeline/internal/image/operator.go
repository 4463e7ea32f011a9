package image

import (
	"context"
	"io"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/base/shell"
	"gdrstack/pipeline/internal/build/node"
	"gdrstack/pipeline/internal/engine"
	"gdrstack/pipeline/internal/input/container"
	"gdrstack/pipeline/internal/plan"
	"gdrstack/pipeline/internal/plan/render"
	"gdrstack/pipeline/internal/report"
	"gdrstack/pipeline/internal/spec"
)

var operatorKind = kind{
	holds: "driver of the stack's own with prebuilt modules", lackFix: operatorSpec.WithoutDriver,
	sets: wholeDrivers, name: operatorName, env: append([]string{defaultPath}, operatorSpec.Env...),
	roles: []report.Role{report.Module, report.Runtime}, withMeta: true, unpacked: true, contents: (*imageBuild).operator,
}

// wholeDrivers returns the kernel side of each node that needs neither a vendor's packages nor a compiler.
func wholeDrivers(p *plan.Plan) (sets []plan.Set) {
	for _, n := range p.Nodes() {
		if len(n.Driver) > 0 && !slices.ContainsFunc(n.Modules, func(job *plan.Job) bool { return !job.IsPrebuiltModule() }) {
			sets = append(sets, plan.Set{Name: p.DriverPackage(n), Axes: n.Axes, Jobs: slices.Concat(n.Modules, n.Driver)})
		}
	}
	return sets
}

// notInLabel matches what Kubernetes' label for a node's kernel has as _.
var notInLabel = regexp.MustCompile(`[^\w.-]`)

// operatorName returns the tag <version>-<kernel>-<system>. Only the version is ours to choose,
// so it takes the axes for which the tag has no field.
func operatorName(r Request) (string, *HelmValues, error) {
	kernel, arch := r.Axes[spec.KernelAxis], r.Axes[spec.ArchAxis]
	words := append([]string{r.Axes[spec.DriverAxis]}, plan.AxisWords(r.Axes.Only(1<<spec.FlavorAxis|1<<spec.OFEDAxis))...)
	if arch != "amd64" && !strings.Contains(kernel, arch) && !strings.Contains(kernel, r.Facts.Get("arch_machine")) {
		words = append(words, arch)
	}
	var errs diag.List
	system := spec.First(operatorSpec.System.Expand(r.Facts, &errs))
	if err := errs.Err(); err != nil {
		return "", nil, err
	} else if system == "" {
		return "", nil, diag.Usage("there can be no %s image for %s: the GPU Operator's name for that system is not known", r.Kind, r.Axes[spec.DistroAxis]).
			WithFix("leave that distro out, with --cell or images.when")
	}
	version := notInLabel.ReplaceAllString(strings.Join(words, "-"), "_")
	tag := version + "-" + notInLabel.ReplaceAllString(kernel, "_") + "-" + system
	return tag, &HelmValues{DriverValues{UsePrecompiled: true, Version: version}}, nil
}

// operatorMount has a directory for the packages of each role, and kernelFiles.
const (
	operatorMount = "/inputs/operator"
	kernelFiles   = "kernel"
)

// operator installs the driver's user space. It unpacks the modules and the driver
// package, which would bring the whole kernel, and with OFED a compiler.
func (b *imageBuild) operator(ctx context.Context, base *container.System, scratch string, log io.Writer) (contents, error) {
	dir, userSpace := filepath.Join(scratch, "operator"), *b
	userSpace.packages = nil
	for _, pkg := range b.packages {
		if pkg.Role == report.Runtime {
			userSpace.packages = append(userSpace.packages, pkg)
			continue
		}
		if err := pkg.extract(filepath.Join(dir, string(pkg.Role))); err != nil {
			return contents{}, err
		}
	}
	if err := b.takeKernelModules(ctx, base, dir, log); err != nil {
		return contents{}, err
	}
	add, err := userSpace.ownPackages()
	if err != nil {
		return add, err
	}
	var errs diag.List
	add.packages = append(add.packages, b.distro.PackageNames(operatorSpec.Packages, b.Facts, &errs)...)
	add.mounts = append(add.mounts, engine.Mount{Source: dir, Target: operatorMount})
	setFile := node.SetPath(b.stack.Name.Value)
	arrange := operatorScript("arrange.sh", map[string]string{
		"kernel": b.Axes[spec.KernelAxis], "set_file": setFile, "driver": path.Join(operatorMount, string(report.Meta)),
		"trees": path.Join(operatorMount, string(report.Module)) + " " + path.Join(operatorMount, kernelFiles),
	})
	program := operatorScript("program.sh", map[string]string{"set_file": setFile, "flavor": b.Axes[spec.FlavorAxis]})
	add.lines = []string{
		shell.Join("bash", "-c", arrange),
		shell.Join("printf", "%s", program) + " | " + shell.Join("install", "-D", "-m", "755", "/dev/stdin", operatorSpec.Program),
	}
	return add, errs.Err()
}

// takeKernelModules adds to dir the kernel's own modules that those in dir need. The RDMA stack's are
// left to the node, since only its own fit its adapters' drivers.
func (b *imageBuild) takeKernelModules(ctx context.Context, base *container.System, dir string, log io.Writer) error {
	runner := b.session.Runner
	var errs diag.List
	names, sources := []string{"kmod"}, runner.KernelSources(b.distro, b.Facts)
	if providers := plan.Providers(b.stack, b.plan.Catalog, spec.KernelImageInput, b.Facts); len(providers) > 0 {
		names = append(names, providers[0].Packages.Expand(b.Facts, &errs)...)
		sources.Others = append(sources.Others, container.Sources{Repos: providers[0].Repos, Vars: b.Facts})
	}
	if names = b.distro.PackageNames(names, b.Facts, &errs); errs.Err() != nil {
		return errs.Err()
	}
	system, err := b.helperSystem(ctx, base, names, sources, log)
	if err != nil {
		return err
	}
	var packages []string
	for _, job := range b.Jobs {
		if job.IsPrebuiltModule() && job.Axes[spec.OFEDAxis] == "" {
			packages = append(packages, job.Package)
		}
	}
	command := container.Shell(operatorScript("kernel-modules.sh", map[string]string{
		"kernel": b.Axes[spec.KernelAxis], "packages": strings.Join(packages, " "), "files": operatorMount, "out": render.OutDir,
	}))
	command.Mounts = []engine.Mount{{Source: filepath.Join(dir, string(report.Module)), Target: operatorMount}}
	return runner.Run(ctx, system, "take the kernel's modules", command, filepath.Join(dir, kernelFiles), log)
}
