package spec

import "gdrstack/pipeline/internal/spec/cond"

// Decode reads one file, with the checks that a schema can make too.
var Decode = decode

// Unexpected returns the names that have a value, and of which a warning would say that they cannot.
func (c *Catalog) Unexpected(recipe *Recipe, job *JobRecipe, key string, vars cond.Lookup) (names []string) {
	visible := c.visible([]recipeJob{{recipe, job}}, jobView(job, place{keys: []string{key}}))
	for name := range c.names {
		if vars.Get(name) != "" && !visible[name] {
			names = append(names, name)
		}
	}
	return names
}
