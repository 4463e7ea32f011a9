package userspace

import (
	"path"

	"gdrstack/pipeline/internal/build/envfile"
	"gdrstack/pipeline/internal/build/packaging"
	"gdrstack/pipeline/internal/input/provision"
	"gdrstack/pipeline/internal/pkgfmt"
	"gdrstack/pipeline/internal/plan/render"
	"gdrstack/pipeline/internal/spec"
	"gdrstack/pipeline/internal/spec/cond"
)

// searchPaths are set for each of these directories that a prefix has.
var searchPaths = []envfile.Var{{Name: "PATH", Value: "bin"}, {Name: "PKG_CONFIG_PATH", Value: "lib/pkgconfig"}}

// An environment is what a recipe adds to a user's.
type environment struct{ Prepend, Set []envfile.Var }

func renderEnvironment(in *provision.Inputs, format pkgfmt.Format) environment {
	job := *in.Job
	job.Values = render.Layered(cond.Vars{"format": string(format)}, in.Values)
	vars := func(words spec.Words) (list []envfile.Var) {
		for _, pair := range job.Assignments(words) {
			list = append(list, envfile.Var{Name: pair[0], Value: pair[1]})
		}
		return list
	}
	env := environment{vars(in.Spec.Prepend), vars(in.Spec.Set)}
	in.Errs = job.Errs
	return env
}

// environmentFiles returns env.sh and the modulefile. Each sets up the jobs
// below this one too, so that one command gives a whole, matching stack.
func (p *packager) environmentFiles(format pkgfmt.Format) ([]pkgfmt.File, error) {
	// Users must get the driver that the node has linked, which is the one that runs.
	if p.job.IsDriverPart() {
		return nil, nil
	}
	stack := p.job.Stack
	name := p.job.Modulefile(stack)
	env := envfile.Env{
		Name: name, Summary: p.job.Recipe.Summary + " " + p.job.Version, Root: stack.Root(),
		Relocatable: format == pkgfmt.Tar, Conflicts: []string{path.Dir(name)},
	}
	for _, job := range append(p.job.Below(), p.job) {
		AddEnvironment(job, &env, format)
	}

	script, module := env, env
	script.Self, module.Self = path.Join(p.job.Prefix, "env.sh"), path.Join(stack.Root(), "modulefiles", name)
	if err := script.Validate(); err != nil {
		return nil, err
	}
	files := []pkgfmt.File{{Path: script.Self, Content: envfile.Shell(script)}, {Path: module.Self, Content: envfile.Modulefile(module)}}
	// A copy on the default MODULEPATH makes module load work with no module use.
	if dir := p.job.Distro.ModulePath; dir != "" && format != pkgfmt.Tar {
		files = append(files,
			pkgfmt.File{Path: path.Join(dir, stack.Name.Value), Kind: pkgfmt.Dir},
			pkgfmt.File{Path: path.Join(dir, path.Dir(name)), Kind: pkgfmt.Dir},
			pkgfmt.File{Path: path.Join(dir, name), Content: envfile.Modulefile(module)})
	}
	return files, nil
}

// AddEnvironment adds what a job alone sets.
func AddEnvironment(job *packaging.Job, env *envfile.Env, format pkgfmt.Format) {
	space, ok := job.Packager.(*packager)
	if !ok || len(space.parts) == 0 || job.IsDriverPart() {
		return
	}
	for _, search := range searchPaths {
		dir := path.Join(job.Prefix, search.Value)
		if _, ok := packaging.Subdirectory(job.CompiledDir, render.RootDir+dir); ok {
			env.Prepend = append(env.Prepend, envfile.Var{Name: search.Name, Value: dir})
		}
	}
	env.Prepend, env.Set = append(env.Prepend, space.envs[format].Prepend...), append(env.Set, space.envs[format].Set...)
}
