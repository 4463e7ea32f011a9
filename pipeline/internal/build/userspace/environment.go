package userspace

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"gdrstack/pipeline/internal/build/envfile"
	"gdrstack/pipeline/internal/build/packaging"
	"gdrstack/pipeline/internal/input/provision"
	"gdrstack/pipeline/internal/pkgfmt"
	"gdrstack/pipeline/internal/plan/render"
	"gdrstack/pipeline/internal/spec"
)

const scriptName = "env.sh"

// An environment is what a recipe and the stack's entry add to a user's.
type environment struct{ Prepend, Set []envfile.Var }

func renderEnvironment(in *provision.Inputs, format pkgfmt.Format) environment {
	job := *in.Job
	job.Values = render.WithFormat(string(format), in.Values)
	vars := func(words spec.Words) (list []envfile.Var) {
		for _, pair := range job.Assignments(words) {
			list = append(list, envfile.Var{Name: pair[0], Value: pair[1]})
		}
		return list
	}
	env := environment{vars(in.Spec.Prepend), vars(in.Spec.Set)}
	in.Errs = job.Errs
	// An internal recipe has no entry of its own.
	if in.Recipe.Internal {
		return env
	}
	for _, name := range slices.Sorted(slices.Values(in.Request.Env.Keys())) {
		value, _ := in.Request.Env.Get(name)
		env.Set = slices.DeleteFunc(env.Set, func(v envfile.Var) bool { return v.Name == name })
		env.Set = append(env.Set, envfile.Var{Name: name, Value: value.Value})
	}
	return env
}

// withEnvironment returns the packager of a job that has an env.sh and a modulefile.
// A part of the driver has neither: users must get the one that the node has linked, which is the one that runs.
func withEnvironment(job *packaging.Job) (*packager, bool) {
	p, ok := job.Packager.(*packager)
	return p, ok && len(p.parts) > 0 && !job.IsDriverPart()
}

// environmentFiles returns env.sh and the modulefiles. With either, one command gives a whole, matching stack.
func (p *packager) environmentFiles(format pkgfmt.Format) ([]pkgfmt.File, error) {
	if _, ok := withEnvironment(p.job); !ok {
		return nil, nil
	}
	stack := p.job.Stack
	name := p.job.Modulefile(stack)
	base := envfile.Env{Name: name, Summary: p.job.Recipe.Summary + " " + p.job.Version, Root: stack.Root(), Relocatable: format == pkgfmt.Tar}

	script, module := base, base
	script.Self, module.Self = path.Join(p.job.Prefix, scriptName), path.Join(stack.Root(), "modulefiles", name)
	module.Conflicts, module.Family = []string{path.Dir(name)}, p.job.Spec.ModuleFamily.Value
	for _, used := range p.job.Below() {
		if _, ok := withEnvironment(used); ok {
			AddEnvironment(used, &script, format)
			module.Dependencies = append(module.Dependencies, envfile.Dependency{Name: used.Modulefile(stack), File: path.Join(used.Prefix, scriptName)})
		}
	}
	AddEnvironment(p.job, &script, format)
	AddEnvironment(p.job, &module, format)
	module.Help = p.help(module)
	if err := script.Validate(); err != nil {
		return nil, err
	}

	modulefile := envfile.Modulefile(module)
	files := []pkgfmt.File{{Path: script.Self, Content: envfile.Shell(script)}, {Path: module.Self, Content: modulefile}}
	if format == pkgfmt.Tar {
		return files, nil
	}
	// A copy on each module system's default MODULEPATH makes module load work with no module use.
	for _, dir := range p.job.Distro.ModulePaths {
		files = append(files,
			pkgfmt.File{Path: path.Join(dir, stack.Name.Value), Kind: pkgfmt.Dir},
			pkgfmt.File{Path: path.Join(dir, path.Dir(name)), Kind: pkgfmt.Dir},
			pkgfmt.File{Path: path.Join(dir, name), Content: modulefile})
	}
	return files, nil
}

// help returns what module help prints.
func (p *packager) help(module envfile.Env) []string {
	lines := []string{fmt.Sprintf("%s, built for %s.", module.Summary, p.job.Axes)}
	add := func(label string, items []string) {
		if text := strings.Join(slices.Compact(slices.Sorted(slices.Values(items))), ", "); text != "" {
			lines = append(lines, label+": "+text)
		}
	}
	names := func(vars []envfile.Var) (list []string) {
		for _, v := range vars {
			list = append(list, v.Name)
		}
		return list
	}
	var loads []string
	for _, dependency := range module.Dependencies {
		loads = append(loads, dependency.Name)
	}
	add("Homepage", []string{p.job.Recipe.Homepage})
	add("Loads", loads)
	add("Sets", names(module.Set))
	add("Adds to", names(module.Prepend))
	return lines
}

// AddEnvironment adds what a job alone sets.
func AddEnvironment(job *packaging.Job, env *envfile.Env, format pkgfmt.Format) {
	space, ok := withEnvironment(job)
	if !ok {
		return
	}
	for _, search := range spec.SearchPaths {
		if _, ok := packaging.Subdirectory(job.FinishedDir, render.RootDir+path.Join(job.Prefix, search.IfHas)); !ok {
			continue
		}
		if search.Variable == envfile.LoaderPath && len(space.bundled) > 0 {
			search.Dir = spec.PublicDir
		}
		if v := (envfile.Var{Name: search.Variable, Value: path.Join(job.Prefix, search.Dir)}); !slices.Contains(env.Prepend, v) {
			env.Prepend = append(env.Prepend, v)
		}
	}
	env.Prepend, env.Set = append(env.Prepend, space.envs[format].Prepend...), append(env.Set, space.envs[format].Set...)
}
