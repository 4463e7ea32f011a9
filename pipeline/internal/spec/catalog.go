package spec

import (
	"io/fs"
	"maps"
	"path"
	"slices"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/spec/cond"
	"gdrstack/pipeline/internal/spec/yamlfile"
)

// A Layer is one directory of specs. A later one overrides an earlier one's
// recipes and distros by name, its providers by input and name, its rules by
// id, and its patches and other files by path. The first is the built-in one.
type Layer struct {
	// Name starts the file names in errors.
	Name  string
	Specs fs.FS
	// Patches holds <component>/<file>.
	Patches fs.FS
}

// Catalog is all that gdrstack knows how to build.
type Catalog struct {
	Recipes   map[string]*Recipe
	Distros   map[string]*Distro
	Providers map[string][]Provider
	Rules     []Rule
	Feeds     map[string][]Feed
	Keys      VendorKeys
	Images    []ImageFile
	// Known holds the known values of each axis, with their facts.
	Known [AxisCount]yamlfile.Map[yamlfile.Map[string]]
	// Releases holds more values that exist, which the planner does not suggest.
	Releases [AxisCount][]string

	layers []Layer
	names  nameSet
	// conditions are those that every recipe can name.
	conditions yamlfile.Map[cond.Expr]
	// relations holds the lists of packages, by input.
	relations map[string]yamlfile.Map[Words]
	ofed      ofedForms
	spellings spellings
	// retired holds the ids of rules that are gone.
	retired []string
}

// LoadCatalog reads and checks the layers.
func LoadCatalog(layers ...Layer) (*Catalog, error) {
	c := &Catalog{
		Recipes: map[string]*Recipe{}, Distros: map[string]*Distro{}, Providers: map[string][]Provider{}, Feeds: map[string][]Feed{},
		layers: layers, relations: map[string]yamlfile.Map[Words]{},
	}
	l := &loader{}
	for i, layer := range layers {
		c.addLayer(l, layer, i == 0)
	}
	if len(l.errs) == 0 {
		c.inheritRecipes(&l.errs)
	}
	if len(l.errs) == 0 {
		c.inheritDistros(&l.errs)
		c.names, c.ofed = c.valueNames(), newOFEDForms(c.Known[OFEDAxis].Keys())
		for _, recipe := range c.Recipes {
			c.resolve(recipe, &l.errs)
		}
		c.check(&l.errs)
		c.checkReferences(l.references, &l.errs)
		c.checkInputs(l.withRelations, &l.errs)
	}
	if err := l.errs.Err(); err != nil {
		return nil, err
	}
	return c, nil
}

type loader struct {
	errs       diag.List
	references []Text
	// withRelations holds the inputs of the files that have relations.
	withRelations []Text
	// defined holds what the current layer has defined, since only a later layer may override.
	defined map[string]diag.Pos
}

func (l *loader) define(what string, pos diag.Pos) {
	if first, ok := l.defined[what]; ok {
		l.errs.Add(pos, "%s is already defined at %s", what, first)
	}
	l.defined[what] = pos
}

func readAll[T any](l *loader, layer Layer, dir string) []*T {
	entries, _ := fs.ReadDir(layer.Specs, dir) // a layer need not have every directory
	var values []*T
	for _, entry := range entries {
		if ext := path.Ext(entry.Name()); ext != ".yaml" && ext != ".yml" {
			continue
		}
		name := path.Join(layer.Name, dir, entry.Name())
		data, err := fs.ReadFile(layer.Specs, path.Join(dir, entry.Name()))
		if err != nil {
			l.errs.Add(diag.Pos{File: name}, "%v", err)
			continue
		}
		value := new(T)
		references, errs := decode(name, data, value)
		// A recipe's names are checked later, when like and its conditions have been applied.
		if recipe, ok := any(value).(*Recipe); ok {
			recipe.Written = []File{{Name: recipe.Name, Path: name, Data: data}}
		} else {
			l.references = append(l.references, references...)
		}
		if l.errs = append(l.errs, errs...); len(errs) == 0 {
			values = append(values, value)
		}
	}
	return values
}

// decode reads one file of the catalogue.
func decode(name string, data []byte, into any) ([]Text, diag.List) {
	references, errs := yamlfile.Decode(name, data, Format, into)
	if file, ok := into.(interface{ checkKeys(*diag.List) }); ok {
		file.checkKeys(&errs)
	}
	return references, errs
}

// requireUnless demands some keys of a file that lacks another.
func requireUnless(other string, keys []string, given yamlfile.Given, pos diag.Pos, errs *diag.List) {
	// With no key given, the file was refused as a whole.
	if _, excused := given[other]; excused || len(given) == 0 {
		return
	}
	for _, key := range keys {
		if _, ok := given[key]; !ok {
			errs.Add(pos, "the file needs a value for %q", key)
		}
	}
}

func (c *Catalog) addLayer(l *loader, layer Layer, builtIn bool) {
	l.defined = map[string]diag.Pos{}
	for _, recipe := range readAll[Recipe](l, layer, "components") {
		l.define("the component "+recipe.Name, recipe.Pos)
		recipe.Files, recipe.replaces = layer.Specs, c.Recipes[recipe.Name]
		recipe.FromBuiltIn = builtIn
		c.Recipes[recipe.Name] = recipe
		// Other origins may number their versions in another way.
		if len(recipe.Origins) > 0 {
			delete(c.spellings.of, recipe.Name)
		}
	}
	for _, distro := range readAll[Distro](l, layer, "distros") {
		l.define("the distro "+distro.Name, distro.Pos)
		if earlier := c.Distros[distro.Name]; earlier != nil && distro.Like.Value == distro.Name {
			distro.inherit(earlier)
			distro.Like, distro.Aliases = earlier.Like, append(distro.Aliases, earlier.Aliases...)
		}
		c.Distros[distro.Name] = distro
	}
	for _, file := range readAll[ProviderFile](l, layer, "providers") {
		for _, provider := range file.Providers {
			l.define("the "+file.Input+" provider "+provider.Name, provider.Pos)
			c.Providers[file.Input] = override(c.Providers[file.Input], provider, func(p Provider) string { return p.Name })
		}
		for _, list := range file.Relations {
			l.define("the list "+file.Input+"/"+list.Key, list.Pos)
		}
		if len(file.Relations) > 0 {
			l.withRelations = append(l.withRelations, Text{Value: file.Input, Pos: file.Given["input"]})
		}
		c.relations[file.Input] = overrideKeys(c.relations[file.Input], file.Relations)
		c.Keys.Add(file)
	}
	for _, file := range readAll[RuleFile](l, layer, "rules") {
		for _, rule := range file.Rules {
			l.define("the rule "+rule.ID, rule.Pos)
			c.Rules = override(c.Rules, rule, func(r Rule) string { return r.ID })
		}
		c.retired = append(c.retired, file.Retired...)
	}
	for _, file := range readAll[AxisFile](l, layer, "axes") {
		c.Known[file.Axis] = overrideKeys(c.Known[file.Axis], file.Values)
		c.Releases[file.Axis] = append(c.Releases[file.Axis], file.Releases...)
		for _, condition := range file.Conditions {
			l.define("the condition "+condition.Key, condition.Pos)
			checkCondition(condition, nil, &l.errs)
		}
		c.conditions = overrideKeys(c.conditions, file.Conditions)
	}
	for _, file := range readAll[ImageFile](l, layer, "images") {
		c.Images = append(c.Images, *file)
	}
	c.addFeeds(l, layer)
	c.addSpellings(l, layer)
}

func override[T any](list []T, value T, name func(T) string) []T {
	if i := slices.IndexFunc(list, func(old T) bool { return name(old) == name(value) }); i >= 0 {
		list[i] = value
		return list
	}
	return append(list, value)
}

func overrideKeys[T any](base, top yamlfile.Map[T]) yamlfile.Map[T] {
	merged := slices.Clone(base)
	for _, entry := range top {
		merged = override(merged, entry, func(e yamlfile.Entry[T]) string { return e.Key })
	}
	return merged
}

// Patch returns a patch that a recipe names.
func (c *Catalog) Patch(component, name string) ([]byte, error) {
	data, _, err := c.readLast(c.Recipes[component].lineage(), func(layer Layer, component string) (fs.FS, string) {
		return layer.Patches, path.Join(component, name)
	})
	return data, err
}

// Shell returns a helper that module builds share.
func (c *Catalog) Shell(name string) ([]byte, error) {
	data, _, err := c.readLast([]string{name}, func(layer Layer, name string) (fs.FS, string) {
		return layer.Specs, path.Join("shell", name)
	})
	return data, err
}

// readLast reads a file from the last layer that has it under one of the names, and says where it was.
func (c *Catalog) readLast(names []string, locate func(Layer, string) (fs.FS, string)) (data []byte, where string, err error) {
	for _, layer := range slices.Backward(c.layers) {
		for _, name := range names {
			files, file := locate(layer, name)
			if data, err = fs.ReadFile(files, file); err == nil {
				return data, path.Join(layer.Name, file), nil
			}
		}
	}
	return nil, "", err
}

// DistroNames returns the distros, sorted.
func (c *Catalog) DistroNames() []string { return slices.Sorted(maps.Keys(c.Distros)) }

// ComponentNames returns the components that a stack may list, sorted.
func (c *Catalog) ComponentNames() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(c.Recipes)), func(name string) bool { return c.Recipes[name].Internal })
}

func (c *Catalog) ruleIDs() []string {
	ids := make([]string, len(c.Rules))
	for i, rule := range c.Rules {
		ids[i] = rule.ID
	}
	return ids
}

func (c *Catalog) providerNames() map[string][]string {
	names := map[string][]string{RootInput: {ImageRoot, BootstrapRoot}}
	for input, providers := range c.Providers {
		for _, provider := range providers {
			names[input] = append(names[input], provider.Name)
		}
	}
	for _, recipe := range c.Recipes {
		names[SourceInput] = append(names[SourceInput], recipe.originNames()...)
	}
	slices.Sort(names[SourceInput])
	names[SourceInput] = slices.Compact(names[SourceInput])
	return names
}

func (r *Recipe) originNames() []string {
	var names []string
	for _, origin := range r.Origins {
		if !slices.Contains(names, origin.Name) {
			names = append(names, origin.Name)
		}
	}
	return names
}

// isOwnSource reports whether the source lies in the specs directory, so that there is no version to choose.
func (r *Recipe) isOwnSource() bool { return len(r.Origins) == 1 && r.Origins[0].Dir != "" }

// originsFor names the origins that a stack may choose for a component. One
// with none takes its source from the jobs that it uses.
func (c *Catalog) originsFor(recipe *Recipe) []string {
	names := recipe.originNames()
	if len(names) > 0 {
		return names
	}
	for _, job := range recipe.Jobs {
		for _, use := range job.Uses {
			if used := c.Recipes[use.Component]; len(used.SourceOf) > 0 {
				return used.originNames()
			}
		}
	}
	return nil
}
