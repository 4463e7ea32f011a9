package plan

import (
	"maps"

	"gdrstack/pipeline/internal/spec"
	"gdrstack/pipeline/internal/spec/cond"
	"gdrstack/pipeline/internal/spec/vers"
	"gdrstack/pipeline/internal/spec/yamlfile"
)

// A setup holds a job's version and options, which many jobs share.
type setup struct {
	vars    cond.Vars
	options cond.Vars
	// overridden holds what each of the stack's overrides makes of it.
	overridden map[*spec.Override]*setup
}

type setupKey struct {
	requestKind
	version string
}

func (r *resolver) setupOf(req *request, kind *spec.JobRecipe, version string) *setup {
	key := setupKey{requestKind{req, kind}, version}
	s := r.setups[key]
	if s != nil {
		return s
	}
	s = &setup{options: cond.Vars{}, vars: cond.Vars{
		"component": req.recipe.Name, "kind": kind.Kind,
		"version": version, "version_base": vers.Base(version), "version_series": vers.Head(version, 2),
	}}
	release, _ := req.recipe.Versions.Get(version)
	for _, entry := range release.Vars {
		s.vars[spec.VarName(entry.Key)] = entry.Value
	}
	for _, option := range req.recipe.Options {
		s.set(option.Key, option.Value.Default)
	}
	s.setAll(req.component.Options)
	r.setups[key] = s
	return s
}

func (s *setup) with(override *spec.Override) *setup {
	if s.overridden == nil {
		s.overridden = map[*spec.Override]*setup{}
	}
	if s.overridden[override] == nil {
		s.overridden[override] = &setup{vars: maps.Clone(s.vars), options: maps.Clone(s.options)}
		s.overridden[override].setAll(override.Options)
	}
	return s.overridden[override]
}

func (s *setup) set(option, text string) {
	s.options[option], s.vars["opt_"+spec.VarName(option)] = text, text
}

func (s *setup) setAll(options yamlfile.Map[spec.Text]) {
	for _, option := range options {
		s.set(option.Key, option.Value.Value)
	}
}
