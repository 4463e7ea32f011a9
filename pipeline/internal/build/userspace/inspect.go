package userspace

import (
	"context"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/base/digest"
	"gdrstack/pipeline/internal/base/shell"
	"gdrstack/pipeline/internal/build/inspect"
	"gdrstack/pipeline/internal/build/layout"
	"gdrstack/pipeline/internal/build/packaging"
	"gdrstack/pipeline/internal/engine"
	"gdrstack/pipeline/internal/input/container"
	"gdrstack/pipeline/internal/pkgfmt"
	"gdrstack/pipeline/internal/plan/render"
)

const compiledMount = "/inputs/compiled"

func (p *packager) Inspect(ctx context.Context, steps *packaging.Steps) (result packaging.Inspection, err error) {
	if len(p.parts) == 0 {
		return result, nil
	}
	job := p.layoutJob()
	dir, err := p.finishTree(ctx, steps, job, &result)
	if err != nil {
		return result, err
	}
	tree, err := inspect.Scan(filepath.Join(dir, render.RootDir))
	if err != nil {
		return result, err
	}
	// A missing feature comes first: it is the cause, and a part without its files only the effect.
	missing, err := p.missingFeatures(ctx, steps, tree, dir, result.Tree)
	if err != nil {
		return result, err
	}
	var problems, found []string
	for i, feature := range p.features {
		switch {
		case len(missing[i]) == 0:
			found = append(found, "has "+feature.Name)
		case feature.IfMissing != "":
			result.Warnings = append(result.Warnings, feature.Name+" is missing: "+feature.IfMissing)
		default:
			for _, why := range missing[i] {
				problems = append(problems, fmt.Sprintf("the feature %s was asked for and is missing: %s", feature.Name, why))
			}
		}
	}
	if _, ok := packaging.Subdirectory(dir, render.RootDir+p.job.Prefix); !ok {
		problems = append(problems, "nothing was installed in "+p.job.Prefix)
	}
	findings, err := layout.Check(job, dir)
	for _, rule := range p.mustNotNeed {
		findings = append(findings, inspect.MustNotNeed(tree, job.Prefix, rule.Files, rule.Libraries)...)
		result.Checks = append(result.Checks, "core files need none of "+strings.Join(rule.Libraries, ", "))
	}
	for _, finding := range findings {
		problems = append(problems, finding.String())
	}
	if err != nil {
		problems = append(problems, err.Error())
	}
	if err := packaging.InspectionError(problems...); err != nil {
		return result, err
	}
	if err := p.summarize(dir, tree, &result); err != nil {
		return result, fmt.Errorf("inspection failed: %w", err)
	}
	if small := inspect.LinkedForSmallPages(tree, job.Base.Arch); len(small) > 0 {
		result.Warnings = append(result.Warnings, fmt.Sprintf("a kernel with %d KiB pages cannot load what the vendor linked for smaller ones: %s",
			inspect.LargePages[job.Base.Arch]>>10, diag.SomeInLine(small, 3)))
	}
	result.Checks = append(result.Checks, found...)
	result.Checks = append(result.Checks, "run paths hold no stub or build directory", "every needed library is provided", "every file is in a package")
	return result, nil
}

// summarize notes what a finished tree offers to the jobs above it, and needs of the system.
func (p *packager) summarize(dir string, tree *inspect.Tree, result *packaging.Inspection) error {
	job, format := p.layoutJob(), pkgfmt.Format(p.job.Distro.NativeFormat())
	packages, err := layout.Packages(job, dir, format)
	if err != nil {
		return err
	}
	for _, pkg := range packages {
		suffix, _ := p.job.SuffixOf(pkg.Name)
		result.Parts = append(result.Parts, suffix)
		for _, need := range pkg.Depends {
			if format == pkgfmt.Deb && !p.job.IsOurs(need.Name) {
				result.SystemPackages = append(result.SystemPackages, need.Name)
			}
		}
	}
	result.SystemPackages = slices.Compact(slices.Sorted(slices.Values(result.SystemPackages)))
	result.Libraries = layout.Libraries(job, tree)
	return nil
}

// Adopt takes a job's FinishedDir as it is, with no container and no checks, which suits tests of
// packaging. It returns the script that would have finished that tree.
func Adopt(job *packaging.Job) (script string, err error) {
	p, ok := job.Packager.(*packager)
	if !ok {
		return "", fmt.Errorf("%s is not of user space", job.ID)
	}
	tree, err := inspect.Scan(filepath.Join(job.FinishedDir, render.RootDir))
	if err != nil {
		return "", err
	}
	job.Inspection = packaging.Inspection{}
	return p.finishScript(p.layoutJob(), tree), p.summarize(job.FinishedDir, tree, &job.Inspection)
}

func (p *packager) finishScript(job layout.Job, tree *inspect.Tree) string {
	destdir := path.Join(render.OutDir, render.RootDir)
	return p.job.Inputs.Script(slices.Concat(
		[]string{"mkdir -p " + destdir, "cp -dR --preserve=mode " + compiledMount + "/. " + destdir},
		p.finish,
	)...) + layout.FinishScript(job, tree)
}

// finishTree strips the compiled tree and sets its run paths. It is a step of
// its own, so that a change in packaging compiles nothing.
func (p *packager) finishTree(ctx context.Context, steps *packaging.Steps, job layout.Job, result *packaging.Inspection) (string, error) {
	compiled, err := p.job.Destdir()
	if err != nil {
		return "", err
	}
	tree, err := inspect.Scan(compiled)
	if err != nil {
		return "", err
	}
	script := p.finishScript(job, tree)
	result.Tree = digest.Of("finish", p.job.CompileKey, script)
	return steps.InContainer(ctx, result.Tree, func(dir string) error {
		command, err := steps.Session.Runner.LongShell(script)
		if err != nil {
			return err
		}
		command.Mounts = append(command.Mounts, engine.Mount{Source: compiled, Target: compiledMount})
		fmt.Fprintln(steps.Log, render.PhaseMark+"strip and set run paths")
		return steps.Run(ctx, "finish", command, dir)
	})
}

// missingFeatures returns, for each of the job's features, the signs that it is missing.
func (p *packager) missingFeatures(ctx context.Context, steps *packaging.Steps, tree *inspect.Tree, finishedDir, finishKey string) ([][]string, error) {
	var probes []string
	missing := make([][]string, len(p.features))
	for i, feature := range p.features {
		for _, finding := range inspect.Missing(tree, p.job.Prefix, feature.Files) {
			missing[i] = append(missing[i], finding.String())
		}
		if feature.Probe.Script != "" {
			probes = append(probes, feature.Probe.Command(strconv.Itoa(i), "PATH="+shell.Quote(p.job.Prefix)+"/bin:$PATH"))
		}
	}
	installed, ok := packaging.Subdirectory(finishedDir, render.RootDir+p.job.Prefix)
	if !ok || len(probes) == 0 {
		return missing, nil
	}
	script := p.job.Inputs.Script(probes...)
	// The probes see the finished trees of the jobs below, which this job's own key does not cover.
	key := []string{"probe", finishKey, script}
	for _, used := range p.job.Below() {
		key = append(key, used.FinishedKey())
	}
	dir, err := steps.InContainer(ctx, digest.Of(key...), func(dir string) (err error) {
		command := container.Shell(script)
		if command.Mounts, err = steps.Mounts(ctx, func(used *packaging.Job) string { return used.FinishedDir }); err != nil {
			return err
		}
		command.Mounts = append(command.Mounts, engine.Mount{Source: installed, Target: p.job.Prefix})
		fmt.Fprintln(steps.Log, render.PhaseMark+"look for features")
		return steps.Run(ctx, "look for features", command, dir)
	})
	if err != nil {
		return nil, err
	}
	for i, feature := range p.features {
		if feature.Probe.Script == "" {
			continue
		}
		why, output, err := feature.Probe.Result(dir, strconv.Itoa(i))
		if err != nil {
			return nil, err
		}
		if why != "" {
			fmt.Fprintf(steps.Log, "The test for %s printed:\n%s", feature.Name, output)
			missing[i] = append(missing[i], "in its test, "+why)
		}
	}
	return missing, nil
}
