package app

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/spec"
	"gdrstack/pipeline/internal/spec/vers"
	"gdrstack/pipeline/internal/spec/yamlfile"
)

// Levels of proof.
const (
	ProofReal    = "real"
	ProofStandIn = "stand-in"
	ProofNone    = "none"
)

// ListTopics are the parts of the catalogue.
var ListTopics = []string{"components", "distros", "providers", "engines", "rules"}

// A Proof says how far something has been tried.
type Proof struct {
	Level string `json:"proof"`
	Note  string `json:"proof_note,omitempty"`
}

func proofOf(proof spec.Proof) Proof {
	return Proof{cmp.Or(proof.Level, ProofNone), proof.Note}
}

// A ListedPart is a distro, a provider or an engine.
type ListedPart struct {
	Input   string `json:"input,omitempty"`
	Name    string `json:"name"`
	Summary string `json:"summary"`
	Proof
}

// A Listing is one component in full, or some lists of the catalogue.
type Listing struct {
	Component *ListedComponent `json:"-"`

	Components []ListedComponent `json:"components,omitempty"`
	Distros    []ListedPart      `json:"distros,omitempty"`
	Providers  []ListedPart      `json:"providers,omitempty"`
	Engines    []ListedPart      `json:"engines,omitempty"`
	Rules      []ListedRule      `json:"rules,omitempty"`
}

// listedEngines are those of docs/engines.md, with what each has run against.
var listedEngines = []ListedPart{
	{Name: "embedded", Summary: "BuildKit inside gdrstack", Proof: Proof{ProofReal, "as root and as an ordinary user"}},
	{Name: "buildkitd", Summary: "A BuildKit daemon, by its address", Proof: Proof{ProofReal, "a real buildkitd on the same machine"}},
	{Name: "docker", Summary: "Docker's own BuildKit", Proof: Proof{ProofReal, "Docker 26 passes the conformance suite"}},
	{Name: "dagger", Summary: "Dagger", Proof: Proof{ProofStandIn, "never a real Dagger engine"}},
}

// ListOptions are the arguments of gdrstack list.
type ListOptions struct {
	// Topic is one of ListTopics or a component. Without one, all but the rules are listed.
	Topic string
}

// List describes the catalogue, or one part of it.
func List(env Env, opt ListOptions) (Listing, error) {
	catalog, err := env.catalog()
	if err != nil {
		return Listing{}, err
	}
	topic := strings.ReplaceAll(strings.ToLower(opt.Topic), "_", "-")
	if topic == "" || slices.Contains(ListTopics, topic) {
		return listCatalog(catalog, topic), nil
	}
	if !slices.Contains(catalog.ComponentNames(), topic) {
		return Listing{}, diag.Usage("there is no component or list %q", opt.Topic).
			Suggest(topic, append(catalog.ComponentNames(), ListTopics...))
	}
	component := listComponent(catalog.Recipes[topic])
	component.Rules = listRules(catalog, topic)
	return Listing{Component: &component}, nil
}

func listCatalog(catalog *spec.Catalog, topic string) (l Listing) {
	wanted := func(name string) bool { return topic == name || topic == "" }
	if wanted("components") {
		for _, name := range catalog.ComponentNames() {
			l.Components = append(l.Components, listComponent(catalog.Recipes[name]))
		}
	}
	if wanted("distros") {
		for _, name := range vers.Sorted(catalog.DistroNames()) {
			distro := catalog.Distros[name]
			l.Distros = append(l.Distros, ListedPart{Name: name, Summary: distro.Summary, Proof: proofOf(distro.Proof)})
		}
	}
	if wanted("providers") {
		for _, input := range slices.Sorted(maps.Keys(catalog.Providers)) {
			for _, provider := range catalog.Providers[input] {
				l.Providers = append(l.Providers, ListedPart{input, provider.Name, provider.Summary, proofOf(provider.Proof)})
			}
		}
	}
	if wanted("engines") {
		l.Engines = listedEngines
	}
	if topic == "rules" {
		l.Rules = listRules(catalog, "")
	}
	return l
}

// A ListedComponent describes a recipe.
type ListedComponent struct {
	Name     string `json:"name"`
	Summary  string `json:"summary"`
	Homepage string `json:"homepage,omitempty"`
	Proof
	// VersionFrom is the axis that gives its version.
	VersionFrom string          `json:"version_from,omitempty"`
	Versions    []ListedRelease `json:"versions"`
	Kinds       []string        `json:"kinds"`
	Options     []ListedOption  `json:"options"`
	Rules       []ListedRule    `json:"rules,omitempty"`
}

// A ListedRelease is a version that the catalogue knows.
type ListedRelease struct {
	Version string `json:"version"`
	Proof
	// Pinned holds the origins whose checksum the catalogue has.
	Pinned []string `json:"pinned"`
}

// A ListedOption is an option of a recipe.
type ListedOption struct {
	Name    string   `json:"name"`
	Default string   `json:"default"`
	Values  []string `json:"values,omitempty"`
	Help    string   `json:"help"`
}

func listComponent(recipe *spec.Recipe) ListedComponent {
	c := ListedComponent{
		Name: recipe.Name, Summary: recipe.Summary, Homepage: recipe.Homepage, Proof: proofOf(recipe.Proof),
		VersionFrom: strings.Join(recipe.VersionFrom.Names(), ", "),
		Versions:    []ListedRelease{}, Kinds: []string{}, Options: []ListedOption{},
	}
	for _, version := range vers.Sorted(recipe.Versions.Keys()) {
		release, _ := recipe.Versions.Get(version)
		c.Versions = append(c.Versions, ListedRelease{version, proofOf(release.Proof), release.SHA256.Keys()})
	}
	for _, job := range recipe.Jobs {
		if !job.OnDemand {
			c.Kinds = append(c.Kinds, job.Kind)
		}
	}
	for _, option := range recipe.Options {
		c.Options = append(c.Options, ListedOption{option.Key, option.Value.Default, option.Value.Values, option.Value.Help})
	}
	return c
}

// A ListedRule is a compatibility rule.
type ListedRule struct {
	ID         string   `json:"id"`
	Grade      string   `json:"grade"`
	Components []string `json:"components"`
	Kinds      []string `json:"kinds"`
	When       string   `json:"when"`
	Reason     string   `json:"reason"`
	Fix        string   `json:"fix"`
	Source     string   `json:"source"`
}

// listRules returns the rules that name a component or, with none, all.
func listRules(catalog *spec.Catalog, component string) (rules []ListedRule) {
	for _, r := range catalog.Rules {
		if component == "" || slices.Contains(r.Components, component) {
			rules = append(rules, ListedRule{
				ID: r.ID, Grade: r.Grade, Components: append([]string{}, r.Components...), Kinds: append([]string{}, r.Kinds...),
				When: r.When.String(), Reason: string(r.Reason), Fix: string(r.Fix), Source: r.Source,
			})
		}
	}
	return rules
}

// SchemaOptions are the arguments of gdrstack schema.
type SchemaOptions struct {
	// Kind is one of spec.SchemaKinds.
	Kind string
}

// Schema returns the JSON Schema of one kind of file, with the catalogue's names in it.
func Schema(env Env, opt SchemaOptions) (*yamlfile.Schema, error) {
	catalog, err := env.catalog()
	if err != nil {
		return nil, err
	}
	return catalog.Schema(opt.Kind)
}

// Choices are the words that a shell can complete.
type Choices struct {
	Components, Distros []string
	// Values holds the known values of each axis.
	Values [spec.AxisCount][]string
}

// Complete returns the catalogue's words for shell completion.
func Complete(env Env) (Choices, error) {
	catalog, err := env.catalog()
	if err != nil {
		return Choices{}, err
	}
	choices := Choices{Components: catalog.ComponentNames(), Distros: catalog.DistroNames()}
	for axis := range spec.AxisCount {
		choices.Values[axis] = catalog.ValuesOf(axis)
	}
	return choices, nil
}
