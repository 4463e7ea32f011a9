package plan

import (
	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/spec"
)

// A wish is one version of a component, as the stack lists it.
type wish struct {
	recipe    *spec.Recipe
	component *spec.Component
	// version is empty when it follows an axis.
	version  string
	follows  spec.AxisSet
	followed memo[string]
	pos      diag.Pos
	// kinds are the jobs that it asks for.
	kinds []*spec.JobRecipe
}

// listWishes returns the stack's wishes in the order written, and by component
// those and the ones for internal recipes.
func listWishes(stack *spec.Stack, catalog *spec.Catalog) (listed []*wish, byName map[string][]*wish) {
	byName = map[string][]*wish{}
	add := func(recipe *spec.Recipe, component *spec.Component, version spec.Text) *wish {
		w := &wish{recipe: recipe, component: component, version: version.Value, follows: axesRead(recipe.VersionFrom.Names()), pos: version.Pos}
		for i := range recipe.Jobs {
			if !recipe.Jobs[i].OnDemand {
				w.kinds = append(w.kinds, &recipe.Jobs[i])
			}
		}
		byName[recipe.Name] = append(byName[recipe.Name], w)
		return w
	}
	for _, entry := range stack.Components {
		recipe := catalog.Recipes[entry.Key]
		for i := range entry.Value {
			component := &entry.Value[i]
			versions := component.Version
			if recipe.VersionFrom != "" {
				versions = []spec.Text{{Pos: entry.Pos}}
			}
			for _, version := range versions {
				listed = append(listed, add(recipe, component, version))
			}
		}
	}
	for _, recipe := range catalog.Recipes {
		if recipe.Internal {
			add(recipe, &spec.Component{}, spec.Text{})
		}
	}
	return listed, byName
}

// versionIn returns its version in a cell, which is empty without the axis that it follows.
func (w *wish) versionIn(cell coords) string {
	if w.recipe.VersionFrom == "" {
		return w.version
	}
	known := w.followed.get(&cell)
	if known == nil {
		version, _ := w.recipe.VersionFrom.Expand(&facts{cell: cell})
		known = &version
		w.followed.put(&cell, w.follows, known)
	}
	return *known
}
