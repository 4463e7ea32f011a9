package app

import (
	"context"
	"maps"
	"slices"
	"strings"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/input/lock"
	"gdrstack/pipeline/internal/input/project"
	"gdrstack/pipeline/internal/input/provision"
	"gdrstack/pipeline/internal/spec"
)

// A ShownRecipe is a recipe as it is written.
type ShownRecipe struct {
	Name string `json:"name"`
	// Recipes holds its own file, then those of the recipes that it is like.
	Recipes []ShownFile `json:"recipes"`
	// Files are those that its scripts write.
	Files []ShownFile `json:"files"`
}

// A ShownFile is one file of the catalogue.
type ShownFile struct {
	Name string `json:"name"`
	Path string `json:"path"`
	Text string `json:"text"`
}

// ShowRecipeOptions are the flags of gdrstack show recipe.
type ShowRecipeOptions struct {
	// BuiltIn leaves out the stack file's specs directories.
	BuiltIn bool
}

func (opt ShowRecipeOptions) catalog(env Env) (*spec.Catalog, error) {
	if opt.BuiltIn {
		return project.Catalog()
	}
	return env.catalog()
}

// RecipeNames returns what ShowRecipe can show: the internal recipes too.
func RecipeNames(env Env, opt ShowRecipeOptions) ([]string, error) {
	catalog, err := opt.catalog(env)
	if err != nil {
		return nil, err
	}
	return slices.Sorted(maps.Keys(catalog.Recipes)), nil
}

// ShowRecipe returns a recipe of the catalogue.
func ShowRecipe(env Env, name string, opt ShowRecipeOptions) (ShownRecipe, error) {
	catalog, err := opt.catalog(env)
	if err != nil {
		return ShownRecipe{}, err
	}
	key := strings.ReplaceAll(strings.ToLower(name), "_", "-")
	recipe := catalog.Recipes[key]
	if recipe == nil {
		return ShownRecipe{}, diag.Usage("there is no recipe %q", name).Suggest(key, slices.Collect(maps.Keys(catalog.Recipes)))
	}
	return ShownRecipe{recipe.Name, shownFiles(recipe.Written), shownFiles(recipe.Beside)}, nil
}

func shownFiles(files []spec.File) []ShownFile {
	shown := make([]ShownFile, len(files))
	for i, file := range files {
		shown[i] = ShownFile{file.Name, file.Path, string(file.Data)}
	}
	return shown
}

// FileNames names the files that the recipe's scripts write.
func (r ShownRecipe) FileNames() (names []string) {
	for _, file := range r.Files {
		names = append(names, file.Name)
	}
	return names
}

// File returns one of them.
func (r ShownRecipe) File(name string) (ShownFile, error) {
	if i := slices.Index(r.FileNames(), name); i >= 0 {
		return r.Files[i], nil
	}
	// Suggest replaces the fix when the recipe has files.
	return ShownFile{}, diag.Usage("the recipe %s has no file %q", r.Name, name).
		WithFix("leave it out, to see the recipe").Suggest(name, r.FileNames())
}

// A ShownScript is the shell that compiles one job.
type ShownScript struct {
	Job     string        `json:"job"`
	Choices []InputChoice `json:"choices"`
	Script  string        `json:"script"`
}

// An InputChoice is the provider that a script takes for an input, or its origin for the source.
type InputChoice struct {
	Input string `json:"input"`
	Name  string `json:"name"`
	// Locked is false where the lock has no say, so that the first one allowed was taken.
	Locked bool `json:"locked"`
}

// ShowScript renders the job that has this id, or is the only one whose id starts so.
func ShowScript(ctx context.Context, env Env, id string) (ShownScript, error) {
	p, planned, err := env.plan()
	if err != nil {
		return ShownScript{}, err
	}
	job, err := findJob(planned, id)
	if err != nil {
		return ShownScript{}, err
	}
	in, err := provision.Preview(ctx, p, job)
	if err != nil {
		return ShownScript{}, err
	}
	if spec.IsLatest(job.Axes[spec.KernelAxis]) {
		env.noticef("kernel: latest stays a word here, until gdrstack lock pins it")
	}
	shown := ShownScript{Job: job.ID, Choices: []InputChoice{}, Script: in.Compile(in.Given())}
	choose := func(input, name string) {
		locked := slices.ContainsFunc(in.Pins, func(pin lock.Pin) bool { return pin.Input == input && pin.Provider == name })
		shown.Choices = append(shown.Choices, InputChoice{input, name, locked})
	}
	// A source on this machine is neither chosen nor locked.
	if slices.ContainsFunc(in.Pins, func(pin lock.Pin) bool { return pin.Input == spec.SourceInput }) {
		choose(spec.SourceInput, in.Source.Origin)
	}
	for _, provider := range in.Providers {
		choose(provider.Name, provider.Provider.Name)
	}
	return shown, nil
}
