package build

import (
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"gdrstack/pipeline/internal/base/digest"
	"gdrstack/pipeline/internal/base/shell"
	"gdrstack/pipeline/internal/build/envfile"
	"gdrstack/pipeline/internal/build/inspect"
	"gdrstack/pipeline/internal/build/layout"
	"gdrstack/pipeline/internal/engine"
	"gdrstack/pipeline/internal/input/container"
	"gdrstack/pipeline/internal/pkgfmt"
	"gdrstack/pipeline/internal/plan/render"
)

// DriverLibraries come with a node's driver, whatever installed it, so no package may require them.
var DriverLibraries = []string{"libcuda.so.1", "libnvidia-ml.so.1"}

const compiledMount = "/inputs/compiled"

// userSpace is the product of a job that installs under its prefix.
type userSpace struct {
	*unit
	parts    []part
	finish   []string
	runPath  []string
	features []render.Feature
	unlinked []unlinked
	envs     map[pkgfmt.Format]environment
}

type unlinked struct{ Files, Libraries []string }

func newUserSpace(u *unit) (product, error) {
	in := u.inputs
	p := &userSpace{unit: u, parts: renderParts(in), features: in.Features(), runPath: in.Words(in.Spec.RunPath), envs: map[pkgfmt.Format]environment{}}
	if lines := in.Spec.Finish.Select(in.Values); len(lines) > 0 {
		p.finish = []string{"(\n" + in.Script(lines...) + ")"}
	}
	for _, rule := range in.Spec.MustNotNeed {
		if rule.When.Holds(in.Values) {
			p.unlinked = append(p.unlinked, unlinked{in.Words(rule.Files), in.Words(rule.Libraries)})
		}
	}
	for _, format := range []pkgfmt.Format{pkgfmt.Deb, pkgfmt.RPM, pkgfmt.Tar} {
		p.envs[format] = renderEnvironment(in, format)
	}
	return p, nil
}

func (p *userSpace) description() digest.Packaging {
	variables := func(vars []envfile.Var) []digest.Variable {
		return digest.Map(vars, func(v envfile.Var) digest.Variable { return digest.Variable{Name: v.Name, Value: v.Value} })
	}
	d := digest.UserSpace{
		Finish: p.finish, RunPath: p.runPath, Environments: map[string]digest.Environment{},
		Prebuilt: p.inputs.Prebuilt(), ModulePath: p.job.Distro.ModulePath,
	}
	for _, part := range p.parts {
		d.Parts = append(d.Parts, digest.Part{
			Suffix: part.Suffix, Summary: part.Summary, Files: part.Files, Config: part.Config, Needs: part.Needs,
			Depends: hashedRelations(part.Depends), Recommends: hashedRelations(part.Recommends), Devel: part.Devel, NeedsUsed: part.NeedsUsed,
		})
	}
	for format, env := range p.envs {
		d.Environments[string(format)] = digest.Environment{Prepend: variables(env.Prepend), Set: variables(env.Set)}
	}
	return d
}

func (p *userSpace) proofs() any { return []any{p.features, p.unlinked} }

func (p *userSpace) checkWritten(made, string) error { return nil }

// layoutJob describes the job to layout, with no files beside the compiled ones.
func (p *userSpace) layoutJob() layout.Job {
	job := layout.Job{
		Base: p.releasedBase(), Root: p.plan.Stack.Root(), Prefix: p.job.Prefix,
		RunPath: p.runPath, DriverLibraries: DriverLibraries, Prebuilt: p.inputs.Prebuilt(),
	}
	for _, part := range p.parts {
		job.Parts = append(job.Parts, part.Part)
	}
	for _, used := range p.below() {
		job.Siblings = append(job.Siblings, layout.Sibling{Prefix: used.job.Prefix, Libraries: used.inspected.Libraries})
	}
	return job
}

func (p *userSpace) inspect(ctx context.Context) (result inspection, err error) {
	if len(p.parts) == 0 {
		return result, nil
	}
	job := p.layoutJob()
	dir, err := p.finishTree(ctx, job, &result)
	if err != nil {
		return result, err
	}
	tree, err := inspect.Scan(filepath.Join(dir, render.RootDir))
	if err != nil {
		return result, err
	}
	// A missing feature comes first: it is the cause, and a part without its files only the effect.
	problems, err := p.missingFeatures(ctx, tree, dir, result.Tree)
	if err != nil {
		return result, err
	}
	findings, err := layout.Check(job, dir)
	for _, rule := range p.unlinked {
		findings = append(findings, inspect.MustNotNeed(tree, job.Prefix, rule.Files, rule.Libraries)...)
		result.Checks = append(result.Checks, "core files need none of "+strings.Join(rule.Libraries, ", "))
	}
	for _, finding := range findings {
		problems = append(problems, finding.String())
	}
	if err != nil {
		problems = append(problems, err.Error())
	}
	if err := inspectionError(problems); err != nil {
		return result, err
	}
	packages, err := layout.Packages(job, dir, pkgfmt.Format(p.job.Distro.NativeFormat()))
	if err != nil {
		return result, fmt.Errorf("inspection failed: %w", err)
	}
	for _, pkg := range packages {
		result.Parts = append(result.Parts, p.suffixOf(pkg.Name))
		for _, need := range pkg.Depends {
			if p.job.Distro.NativeFormat() == string(pkgfmt.Deb) && !strings.HasPrefix(need.Name, p.plan.Stack.Name.Value+"-") {
				result.SystemPackages = append(result.SystemPackages, need.Name)
			}
		}
	}
	result.SystemPackages = slices.Compact(slices.Sorted(slices.Values(result.SystemPackages)))
	for _, feature := range p.features {
		result.Checks = append(result.Checks, "has "+feature.Name)
	}
	result.Checks = append(result.Checks, "run paths hold no stub or build directory", "every needed library is provided", "every file is in a package")
	result.Libraries = layout.Libraries(job, tree)
	return result, nil
}

func inspectionError(problems []string) error {
	if len(problems) == 0 {
		return nil
	}
	return errors.New("inspection failed:" + listSome(problems, 20))
}

func (p *userSpace) suffixOf(name string) string {
	return strings.TrimPrefix(strings.TrimPrefix(name, p.job.Package), "-")
}

// finishTree strips the compiled tree and sets its run paths. It is a step of
// its own, so that a change in packaging compiles nothing.
func (p *userSpace) finishTree(ctx context.Context, job layout.Job, result *inspection) (string, error) {
	compiled, ok := subdirectory(p.compiledDir, render.RootDir)
	if !ok {
		return "", errors.New("the build left no $destdir")
	}
	tree, err := inspect.Scan(compiled)
	if err != nil {
		return "", err
	}
	destdir := path.Join(render.OutDir, render.RootDir)
	script := p.inputs.Script(slices.Concat(
		[]string{"mkdir -p " + destdir, "cp -dR --preserve=mode " + compiledMount + "/. " + destdir},
		p.finish,
	)...) + layout.FinishScript(job, tree)
	result.Tree = digest.Of("finish", p.compileKey, script)
	return p.makeTree(ctx, result.Tree, func(dir string) error {
		command, err := p.session.Runner.LongShell(script)
		if err != nil {
			return err
		}
		command.Mounts = append(command.Mounts, engine.Mount{Source: compiled, Target: compiledMount})
		fmt.Fprintln(p.log, render.PhaseMark+"strip and set run paths")
		return p.session.Runner.Run(ctx, p.inputs.System, "finish", command, dir, p.log)
	})
}

func (p *userSpace) missingFeatures(ctx context.Context, tree *inspect.Tree, finishedDir, finishKey string) ([]string, error) {
	var problems, probes []string
	missing := func(feature render.Feature, why string) {
		problems = append(problems, fmt.Sprintf("the feature %s was asked for and is missing: %s", feature.Name, why))
	}
	for i, feature := range p.features {
		for _, finding := range inspect.Missing(tree, p.job.Prefix, feature.Files) {
			missing(feature, finding.String())
		}
		if feature.Probe.Script != "" {
			probes = append(probes, feature.Probe.Command(strconv.Itoa(i), "PATH="+shell.Quote(p.job.Prefix)+"/bin:$PATH"))
		}
	}
	installed, ok := subdirectory(finishedDir, render.RootDir+p.job.Prefix)
	if !ok {
		return append(problems, "nothing was installed in "+p.job.Prefix), nil
	}
	if len(probes) == 0 {
		return problems, nil
	}
	script := p.inputs.Script(probes...)
	dir, err := p.makeTree(ctx, digest.Of("probe", finishKey, script), func(dir string) (err error) {
		command := container.Shell(script)
		if command.Mounts, err = p.mounts(ctx, (*unit).finishedDir); err != nil {
			return err
		}
		command.Mounts = append(command.Mounts, engine.Mount{Source: installed, Target: p.job.Prefix})
		fmt.Fprintln(p.log, render.PhaseMark+"look for features")
		return p.session.Runner.Run(ctx, p.inputs.System, "look for features", command, dir, p.log)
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
			fmt.Fprintf(p.log, "The test for %s printed:\n%s", feature.Name, output)
			missing(feature, "in its test, "+why)
		}
	}
	return problems, nil
}
