package modules

import (
	"fmt"
	"slices"
	"strings"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/build/packaging"
	"gdrstack/pipeline/internal/pkgfmt/kmod"
	"gdrstack/pipeline/internal/plan"
	"gdrstack/pipeline/internal/spec"
)

// parameters returns the names of each module's options.
func parameters(files []kmod.File) (map[string][]string, error) {
	byModule := map[string][]string{}
	for _, file := range files {
		module, err := kmod.Read(file.Name, file.Content)
		if err != nil {
			return nil, err
		}
		var names []string
		for _, text := range slices.Concat(module.Info["parm"], module.Info["parmtype"]) {
			name, _, _ := strings.Cut(text, ":")
			names = append(names, kmod.NameOf(name))
		}
		byModule[module.Name] = slices.Compact(slices.Sorted(slices.Values(names)))
	}
	return byModule, nil
}

// CheckOptions fails an inspected job whose module lacks an option that the stack sets. The kernel would only log it.
func CheckOptions(job *packaging.Job) error {
	var errs diag.List
	for _, option := range job.Stack.Modules.ListOptions() {
		if known, ours := job.Inspection.Parameters[option.Module]; ours && !slices.Contains(known, option.Name) {
			errs.Add(option.Pos, "the module %s of %s has no option %s", option.Module, plan.Label(job.Recipe.Name, job.Version), option.Name).
				Suggest(option.Name, known)
		}
	}
	return errs.Err()
}

// UncheckedOptions returns a warning for each module that has options in the stack and is not prebuilt by it.
func UncheckedOptions(p *plan.Plan) (warnings []string) {
	for _, entry := range p.Stack.Modules.Options {
		if !slices.ContainsFunc(p.Jobs, func(job *plan.Job) bool {
			return job.IsPrebuiltModule() && slices.ContainsFunc(job.Spec.Module.Modules, func(module spec.KernelModule) bool {
				return kmod.NameOf(module.Name) == kmod.NameOf(entry.Key)
			})
		}) {
			warnings = append(warnings, fmt.Sprintf("%s: warning: the stack compiles no module %s, so its options are shipped unchecked", entry.Pos, entry.Key))
		}
	}
	return warnings
}
