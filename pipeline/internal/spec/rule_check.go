package spec

import (
	"maps"
	"slices"
	"strings"

	"gdrstack/pipeline/internal/base/diag"
)

// checkRule catches a rule that could never hold, and so would protect nobody.
func (c *Catalog) checkRule(rule *Rule, errs *diag.List) {
	kinds := map[string]bool{}
	for _, name := range rule.Components {
		if name != EveryComponent && c.Recipes[name] == nil {
			errs.Add(rule.Pos, "the rule %s names the unknown component %q", rule.ID, name).Suggest(name, c.ComponentNames())
			return
		}
	}
	// Any recipe's kinds count, since a site's recipe may lack one that a built-in rule names.
	for _, recipe := range c.Recipes {
		for i := range recipe.Jobs {
			kinds[recipe.Jobs[i].Kind] = true
		}
	}
	for _, kind := range rule.Kinds {
		if !kinds[kind] {
			errs.Add(rule.Pos, "the rule %s names the unknown kind of job %q", rule.ID, kind).Suggest(kind, slices.Collect(maps.Keys(kinds)))
		}
	}
	if len(rule.Components) > 0 {
		return
	}
	if len(rule.Kinds) > 0 {
		errs.Add(rule.Pos, "the rule %s has kinds and no components", rule.ID).WithFix(`add components, or components: "*" for all`)
	}
	for _, name := range rule.When.Names() {
		if c.names[name] && !isOfCell(name) {
			errs.Add(rule.Pos, "the rule %s reads %s, which only a job has, and names no component", rule.ID, name).
				WithFix(`add components, or components: "*" for all`)
		}
	}
}

func isOfCell(name string) bool {
	_, ofAxis := AxisOf(name)
	return ofAxis || name == "stack" || name == "root" || strings.HasPrefix(name, GPUArch) || strings.HasPrefix(name, "with_")
}
