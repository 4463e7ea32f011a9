package spec

import (
	"maps"
	"slices"
	"strings"

	"gdrstack/pipeline/internal/base/diag"
)

// The values that Go code sets, by what gives them. docs/recipes.md explains each.
var (
	cellNames = strings.Fields(`distro distro_format arch arch_machine kernel kernel_el kernel_el_major kernel_plain kernel_variant
		driver driver_branch driver_listed flavor cuda cuda_major cuda_minor cuda_release cuda_last ofed ofed_kind ofed_version`)
	stackNames    = []string{"stack", "root", ModuleOptionsName}
	gpuNames      = []string{GPUArch, "gpu_arch_min", "gpu_arch_max"}
	versionNames  = []string{"component", "kind", "version", "version_base", "version_series"}
	compilerNames = []string{"gcc", "gcc_major", "cc", "cxx"}
	packageNames  = []string{"prefix", "package"}
	outputNames   = []string{"destdir", "keep"}
	originNames   = []string{"origin", "source_file"}

	builtinNames = slices.Concat(cellNames, stackNames, gpuNames, versionNames, compilerNames, packageNames, outputNames, originNames,
		[]string{deviceCodeName, FormatName, lockedAtName})
)

const (
	deviceCodeName = "device_code"
	lockedAtName   = "locked_at"
)

// FormatName is the value that holds a package format, such as deb.
const FormatName = "format"

// ModuleOptionsName is the value that lists the stack's module options, each as module.option=value.
const ModuleOptionsName = "module_options"

// ProvidersPrefix and an input's name are the value that lists the providers which a stack names for it.
const ProvidersPrefix = "providers_"

// VarName turns a component's or an option's name into the name of a value.
func VarName(name string) string { return strings.ReplaceAll(name, "-", "_") }

// A nameSet holds names of values.
type nameSet map[string]bool

func (s nameSet) add(prefix string, keys ...string) {
	for _, key := range keys {
		s[prefix+VarName(key)] = true
	}
}

// addAxis adds the values that derive from an axis.
func (s nameSet) addAxis(c *Catalog, axis Axis) {
	for _, name := range cellNames {
		if of, _ := AxisOf(name); of == axis {
			s[name] = true
		}
	}
	for _, value := range c.Known[axis] {
		s.add(axis.String()+"_", value.Value.Keys()...)
	}
	if axis == DistroAxis {
		for _, distro := range c.Distros {
			s.add("distro_", distro.Facts.Keys()...)
		}
	}
}

// addInput adds the values that the providers of an input set.
func (s nameSet) addInput(c *Catalog, input string) {
	s.add("", input+"_provider")
	for _, provider := range c.Providers[input] {
		s.add("", provider.Vars.Keys()...)
	}
}

// addSettings adds a recipe's options, and the vars of its versions.
func (s nameSet) addSettings(recipe *Recipe) {
	s.add("opt_", recipe.Options.Keys()...)
	for _, release := range recipe.Versions {
		s.add("", release.Value.Vars.Keys()...)
	}
}

// useSuffixes follow a used job's alias in the names of its values.
var useSuffixes = []string{"", "_prefix", "_package", "_keep"}

// ownNames returns the values that the recipe itself brings about.
func (r *Recipe) ownNames() nameSet {
	names := nameSet{}
	names.addSettings(r)
	for i := range r.Jobs {
		for _, use := range r.Jobs[i].Uses {
			names.add(use.Alias(), useSuffixes...)
		}
	}
	return names
}

func (c *Catalog) valueNames() nameSet {
	names := nameSet{}
	names.add("", builtinNames...)
	for axis := range AxisCount {
		names.addAxis(c, axis)
	}
	for input := range c.Providers {
		names.addInput(c, input)
		names.add(ProvidersPrefix, input)
	}
	for _, recipe := range c.Recipes {
		names.add("with_", recipe.Name)
		// The built-in rules read the built-in recipe's values, which a site's older copy of it may lack.
		for r := recipe; r != nil; r = r.replaces {
			maps.Copy(names, r.ownNames())
		}
	}
	return names
}

// IsName reports whether anything in the catalogue sets a value of this name.
func (c *Catalog) IsName(name string) bool { return c.names[name] }

// checkReferences catches a mistyped name, which would make a condition quietly false.
func (c *Catalog) checkReferences(references []Text, errs *diag.List) {
	for _, name := range references {
		if !c.names[name.Value] && len(*errs) < maxErrors {
			unknownName(name, slices.Collect(maps.Keys(c.names)), errs)
		}
	}
}

// unknownName suggests the nearest name, or else those that hold the word, as opt_slurm holds slurm.
// The known names are too many to list.
func unknownName(name Text, known []string, errs *diag.List) {
	const shown = 6
	fix := "docs/recipes.md lists the names under Values"
	if longer := slices.DeleteFunc(slices.Clone(known), func(other string) bool { return !strings.Contains(other, name.Value) }); len(longer) > 0 {
		slices.Sort(longer)
		fix = "use one of: " + diag.SomeInLine(longer, shown)
	}
	errs.Add(name.Pos, "unknown name %q", name.Value).WithFix("%s", fix).SuggestAmong(name.Value, known, nil)
}
