// Package userspace inspects and packages a job that installs under its prefix.
package userspace

import (
	"strings"

	"gdrstack/pipeline/internal/base/digest"
	"gdrstack/pipeline/internal/build/envfile"
	"gdrstack/pipeline/internal/build/inspect"
	"gdrstack/pipeline/internal/build/layout"
	"gdrstack/pipeline/internal/build/packaging"
	"gdrstack/pipeline/internal/pkgfmt"
	"gdrstack/pipeline/internal/plan/render"
)

type packager struct {
	job         *packaging.Job
	parts       []part
	finish      []string
	runPath     []string
	bundled     []string
	features    []render.Feature
	mustNotNeed []mustNotNeed
	envs        map[pkgfmt.Format]environment
}

// mustNotNeed names libraries that some files may not link.
type mustNotNeed struct{ Files, Libraries []string }

// New reads the job's recipe. The job's Inputs gather its faults.
func New(job *packaging.Job) packaging.Packager {
	in := job.Inputs
	p := &packager{job: job, parts: renderParts(in), features: in.Features(), runPath: in.Words(in.Spec.RunPath), envs: map[pkgfmt.Format]environment{}}
	p.bundled = in.Words(in.Spec.Bundled)
	for _, bad := range inspect.BadGlobs(p.bundled...) {
		in.Errs.Add(in.Spec.Bundled[0].Pos, "%s", bad)
	}
	if lines := in.Spec.Finish.Select(in.Values); len(lines) > 0 {
		p.finish = []string{"(\n" + in.Script(lines...) + ")"}
	}
	for _, rule := range in.Spec.MustNotNeed {
		if rule.When.Holds(in.Values) {
			p.mustNotNeed = append(p.mustNotNeed, mustNotNeed{in.Words(rule.Files), in.Words(rule.Libraries)})
		}
	}
	for _, format := range []pkgfmt.Format{pkgfmt.Deb, pkgfmt.RPM, pkgfmt.Tar} {
		p.envs[format] = renderEnvironment(in, format)
	}
	return p
}

func (p *packager) Describe() digest.Packaging {
	variables := func(vars []envfile.Var) []digest.Variable {
		return digest.Map(vars, func(v envfile.Var) digest.Variable { return digest.Variable{Name: v.Name, Value: v.Value} })
	}
	d := digest.UserSpace{
		Finish: p.finish, RunPath: p.runPath, Environments: map[string]digest.Environment{},
		Prebuilt: p.job.Inputs.Prebuilt(), DriverPart: p.job.IsDriverPart(),
		ModulePath: strings.Join(p.job.Distro.ModulePaths, ":"), ModuleFamily: p.job.Spec.ModuleFamily.Value, Bundled: p.bundled,
	}
	for _, part := range p.parts {
		d.Parts = append(d.Parts, digest.Part{
			Suffix: part.Suffix, Summary: part.Summary, Files: part.Files, Config: part.Config, Needs: part.Needs, SetUID: part.SetUID,
			Depends: packaging.HashedRelations(part.Depends), Recommends: packaging.HashedRelations(part.Recommends), Devel: part.Devel, NeedsUsed: part.NeedsUsed,
		})
	}
	for format, env := range p.envs {
		d.Environments[string(format)] = digest.Environment{Prepend: variables(env.Prepend), Set: variables(env.Set)}
	}
	return d
}

func (p *packager) Output() string {
	if len(p.parts) == 0 {
		return ""
	}
	return "userspace"
}

func (p *packager) Parts() (suffixes []string) {
	for _, part := range p.parts {
		suffixes = append(suffixes, part.Suffix)
	}
	if len(suffixes) > 0 && !p.job.Inputs.Prebuilt() {
		suffixes = append(suffixes, layout.DebugSuffix)
	}
	return suffixes
}

func (p *packager) InspectionKey() string { return digest.ThisBinary(p.features, p.mustNotNeed) }

func (p *packager) CheckFile(string) error { return nil }

// layoutJob describes the job to layout, with no files beside the compiled ones.
func (p *packager) layoutJob() layout.Job {
	job := layout.Job{
		Base: p.job.Base(), Root: p.job.Stack.Root(), Prefix: p.job.Prefix,
		RunPath: p.runPath, DriverLibraries: inspect.DriverLibraries, Prebuilt: p.job.Inputs.Prebuilt(), DriverPart: p.job.IsDriverPart(),
		LinkedFromBeside: len(p.bundled) > 0, Out: render.OutDir,
	}
	for _, part := range p.parts {
		job.Parts = append(job.Parts, part.Part)
	}
	for _, used := range p.job.Below() {
		job.Siblings = append(job.Siblings, layout.Sibling{Prefix: used.Prefix, Libraries: used.Inspection.Libraries})
	}
	return job
}
