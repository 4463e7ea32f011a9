package spec

import (
	"slices"
	"sync"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/spec/cond"
	"gdrstack/pipeline/internal/spec/yamlfile"
)

// Inputs that Go code provides, beside those in the catalogue.
const (
	RootInput   = "root"
	SourceInput = "source"

	ImageRoot     = "image"
	BootstrapRoot = "bootstrap"
)

// ProviderFile lists the ways to get one input of builds.
type ProviderFile struct {
	Pos       diag.Pos
	Given     yamlfile.Given
	Format    int        `yaml:"format,required"`
	Input     string     `yaml:"input,required" help:"What recipes ask for: cuda, rdma, cmake, kernel"`
	Providers []Provider `yaml:"providers" help:"In order of preference, for a stack that names none"`

	Relations yamlfile.Map[Words] `yaml:"relations" help:"Lists of the input's packages, which a module's relations name as <input>/<key>"`

	Fingerprints yamlfile.Map[string]    `yaml:"fingerprints" help:"Vendors' fingerprints, under names that a repository's key can give as its fingerprint"`
	FormerKeys   yamlfile.Map[[]RepoKey] `yaml:"former_keys" help:"By repository, the keys that it had in gdrstack 0.1.0, whose locks hashed them. They are not trusted"`
}

// VendorKeys is what all providers files say about keys.
type VendorKeys struct {
	fingerprints yamlfile.Map[string]
	former       yamlfile.Map[[]RepoKey]
}

// Add takes a file's entries, in place of earlier ones of the same names.
func (v *VendorKeys) Add(file *ProviderFile) {
	v.fingerprints, v.former = overrideKeys(v.fingerprints, file.Fingerprints), overrideKeys(v.former, file.FormerKeys)
}

// Fingerprint returns the fingerprint that a name stands for. Any other text stands for itself.
func (v *VendorKeys) Fingerprint(text string) string {
	if fingerprint, ok := v.fingerprints.Get(text); ok {
		return fingerprint
	}
	return text
}

// Former returns the keys that a repository had in the first release.
func (v *VendorKeys) Former(repo Repo) []RepoKey {
	if keys, ok := v.former.Get(repo.Name); ok {
		return keys
	}
	return repo.Keys
}

// neededWithoutRelations are the keys that a providers file must give, unless it has relations or fingerprints.
var neededWithoutRelations = []string{"providers"}

func (f *ProviderFile) checkKeys(errs *diag.List) {
	if len(f.Fingerprints) == 0 {
		requireUnless("relations", neededWithoutRelations, f.Given, f.Pos, errs)
	}
}

// A Provider is one way to get an input into a build root.
type Provider struct {
	Pos     diag.Pos
	Name    string    `yaml:"name,required"`
	Summary string    `yaml:"summary"`
	Proof   Proof     `yaml:"proof"`
	When    cond.Expr `yaml:"when" help:"Where it has the input at all"`

	Repos           []Repo `yaml:"repos"`
	Packages        Words  `yaml:"packages"`
	ToolkitPackages Words  `yaml:"toolkit_packages" help:"Globs of the installed packages that only hold the CUDA toolkit, on which a shared core does not depend"`

	Archives []Origin                    `yaml:"archives" help:"Unpacked into one tree"`
	Strip    int                         `yaml:"strip" help:"Leading directories to leave off the archives' paths"`
	Links    yamlfile.Map[cond.Template] `yaml:"links" help:"Links to make in that tree, where it has no such path and has the target"`
	Mount    cond.Template               `yaml:"mount" help:"Where builds see that tree"`

	Vars  yamlfile.Map[cond.Template] `yaml:"vars" help:"Values for recipes, such as cuda_home"`
	Setup Lines                       `yaml:"setup,script" help:"Shell, before the recipe's own"`

	Latest string `yaml:"latest,script" help:"Shell, with the package indexes fresh, that prints the value for which the axis of this input says latest. For a flavour, $flavor_headers names the package that leads to it"`
}

// A Choice is the provider that was taken for an input, in the cells that have some axes' values.
type Choice struct {
	Input    string
	Axes     Axes
	Provider string
}

// Choices are what a lock and a run have found out about providers. They are safe for concurrent use, and nil has none.
type Choices struct {
	mu   sync.Mutex
	list []Choice
}

// Add records a choice, in place of an earlier one for the same input and axes.
func (c *Choices) Add(choice Choice) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.list = append(slices.DeleteFunc(c.list, func(old Choice) bool { return old.Input == choice.Input && old.Axes == choice.Axes }), choice)
}

// First moves to the front of some providers the one that was chosen for a cell. The narrowest choice counts.
func (c *Choices) First(input string, cell cond.Lookup, providers []Provider) []Provider {
	if c == nil {
		return providers
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	var best Choice
	for _, choice := range c.list {
		if choice.Input == input && choice.holds(cell) && best.Axes.Within(choice.Axes) {
			best = choice
		}
	}
	if i := slices.IndexFunc(providers, func(p Provider) bool { return p.Name == best.Provider }); i > 0 {
		return slices.Concat(providers[i:i+1], providers[:i], providers[i+1:])
	}
	return providers
}

func (c Choice) holds(cell cond.Lookup) bool {
	for axis, value := range c.Axes {
		if value != "" && cell.Get(AxisNames[axis]) != value {
			return false
		}
	}
	return true
}
