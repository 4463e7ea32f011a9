package spec

import (
	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/spec/yamlfile"
)

// SchemaKinds are the kinds of file that have a JSON Schema.
var SchemaKinds = []string{"stack", "recipe", "distro", "provider", "rules", "axis", "feed", "spelling", "image"}

// Schema returns the JSON Schema of one kind of file.
func (c *Catalog) Schema(kind string) (*yamlfile.Schema, error) {
	title := "gdrstack " + kind + " file"
	switch kind {
	case "stack":
		return c.withNames(yamlfile.SchemaOf[Stack](title, Format)), nil
	case "recipe":
		return requiredUnless(yamlfile.SchemaOf[Recipe](title, Format), "like", neededWithoutLike), nil
	case "distro":
		return yamlfile.SchemaOf[Distro](title, Format), nil
	case "provider":
		file := requiredUnless(yamlfile.SchemaOf[ProviderFile](title, Format), "relations", neededWithoutRelations)
		file.AnyOf = append(file.AnyOf, requiredUnless(&yamlfile.Schema{}, "fingerprints", nil).AnyOf[1])
		return file, nil
	case "rules":
		return yamlfile.SchemaOf[RuleFile](title, Format), nil
	case "image":
		return yamlfile.SchemaOf[ImageFile](title, Format), nil
	case "feed":
		return yamlfile.SchemaOf[FeedFile](title, Format), nil
	case "spelling":
		return yamlfile.SchemaOf[SpellingFile](title, Format), nil
	case "axis":
		schema := yamlfile.SchemaOf[AxisFile](title, Format)
		schema.Properties["axis"].Enum = AxisNames[:]
		return schema, nil
	}
	return nil, diag.Usage("there is no schema for %q", kind).Suggest(kind, SchemaKinds)
}

// requiredUnless makes a schema demand some keys of a file that lacks another.
func requiredUnless(file *yamlfile.Schema, other string, keys []string) *yamlfile.Schema {
	for _, required := range [][]string{keys, {other}} {
		choice := &yamlfile.Schema{Required: required, Properties: map[string]*yamlfile.Schema{}}
		for _, key := range required {
			choice.Properties[key] = &yamlfile.Schema{Not: &yamlfile.Schema{Type: []string{"null"}}}
		}
		file.AnyOf = append(file.AnyOf, choice)
	}
	return file
}

// withNames lets an editor complete components, versions and axis values.
func (c *Catalog) withNames(stack *yamlfile.Schema) *yamlfile.Schema {
	stack.Properties["name"].Pattern = validName.String()
	components := stack.Properties["components"]
	components.PropertyNames = &yamlfile.Schema{Pattern: yamlfile.AnyCase(c.ComponentNames())}
	components.Properties = map[string]*yamlfile.Schema{}
	for _, name := range c.ComponentNames() {
		recipe, component := c.Recipes[name], *components.Others.(*yamlfile.Schema)
		component.Description = recipe.Summary
		if recipe.VersionFrom == "" {
			component.Examples = recipe.Versions.Keys()
		}
		components.Properties[name] = &component
	}
	block := stack.Defs["Block"]
	for axis := range AxisCount {
		block.Properties[axis.String()].Examples = c.ValuesOf(axis)
	}
	// A block needs a distro, and an exclusion, which has the same keys, does not.
	block.Required = append(block.Required, DistroAxis.String())
	return stack
}

// ValuesOf returns the values of an axis that the catalogue knows.
func (c *Catalog) ValuesOf(axis Axis) []string {
	if axis == DistroAxis {
		return c.DistroNames()
	}
	return c.Known[axis].Keys()
}
