package spec

import (
	"io/fs"
	"maps"
	"path"
	"reflect"
	"slices"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/spec/yamlfile"
)

// A Layer is one directory of specs. A later one overrides an earlier one's
// recipes and distros by name, its providers by input and name, its rules by
// id and its patches by path.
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
	// Known holds the known values of each axis, with their facts.
	Known [AxisCount]yamlfile.Map[yamlfile.Map[string]]

	layers []Layer
	names  map[string]bool
}

// LoadCatalog reads and checks the layers.
func LoadCatalog(layers ...Layer) (*Catalog, error) {
	c := &Catalog{Recipes: map[string]*Recipe{}, Distros: map[string]*Distro{}, Providers: map[string][]Provider{}, layers: layers}
	l := &loader{}
	for _, layer := range layers {
		c.addLayer(l, layer)
	}
	if len(l.errs) == 0 {
		c.inheritDistros(&l.errs)
		c.names = c.valueNames()
		c.check(&l.errs)
		c.checkReferences(l.references, &l.errs)
	}
	if err := l.errs.Err(); err != nil {
		return nil, err
	}
	return c, nil
}

type loader struct {
	errs       diag.List
	references []Text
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
		references, errs := yamlfile.Decode(name, data, Format, value)
		l.references, l.errs = append(l.references, references...), append(l.errs, errs...)
		if len(errs) == 0 {
			values = append(values, value)
		}
	}
	return values
}

func (c *Catalog) addLayer(l *loader, layer Layer) {
	l.defined = map[string]diag.Pos{}
	for _, recipe := range readAll[Recipe](l, layer, "components") {
		l.define("the component "+recipe.Name, recipe.Pos)
		recipe.Files = layer.Specs
		c.Recipes[recipe.Name] = recipe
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
	}
	for _, file := range readAll[RuleFile](l, layer, "rules") {
		for _, rule := range file.Rules {
			l.define("the rule "+rule.ID, rule.Pos)
			c.Rules = override(c.Rules, rule, func(r Rule) string { return r.ID })
		}
	}
	for _, file := range readAll[AxisFile](l, layer, "axes") {
		c.Known[file.Axis] = overrideKeys(c.Known[file.Axis], file.Values)
	}
	c.addFeeds(l, layer)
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

func (c *Catalog) inheritDistros(errs *diag.List) {
	written := map[string]Distro{}
	for name, distro := range c.Distros {
		written[name] = *distro
	}
	for _, distro := range c.Distros {
		for like, steps := distro.Like, 0; like.Value != ""; steps++ {
			parent, ok := written[like.Value]
			if !ok {
				errs.Add(like.Pos, "unknown distro %q", like.Value).Suggest(like.Value, c.DistroNames())
				break
			}
			if steps > len(written) {
				errs.Add(distro.Like.Pos, "following like from %s goes round in a circle", distro.Name)
				break
			}
			distro.inherit(&parent)
			like = parent.Like
		}
	}
}

// inherit fills what the distro left out. Its names and its proof are its own.
func (d *Distro) inherit(parent *Distro) {
	own := *d
	to, from := reflect.ValueOf(d).Elem(), reflect.ValueOf(parent).Elem()
	for i := range to.NumField() {
		if to.Field(i).IsZero() {
			to.Field(i).Set(from.Field(i))
		}
	}
	d.Aliases, d.Proof = own.Aliases, own.Proof
	d.Facts, d.Packages = overrideKeys(parent.Facts, own.Facts), overrideKeys(parent.Packages, own.Packages)
}

// Patch returns a patch that a recipe names.
func (c *Catalog) Patch(component, name string) (data []byte, err error) {
	for _, layer := range slices.Backward(c.layers) {
		if data, err = fs.ReadFile(layer.Patches, path.Join(component, name)); err == nil {
			break
		}
	}
	return data, err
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
