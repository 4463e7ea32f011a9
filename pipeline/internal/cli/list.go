package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/input/project"
	"gdrstack/pipeline/internal/spec"
	"gdrstack/pipeline/internal/spec/vers"
)

// Levels of proof.
const (
	proofReal    = "real"
	proofStandIn = "stand-in"
	proofNone    = "none"
)

const proofLegend = `real: built from the real thing. stand-in: run only against a stand-in that
has its documented interface. none: planned and rendered, never run.`

var listTopics = []string{"components", "distros", "providers", "engines", "rules"}

type listedProof struct {
	Proof string `json:"proof"`
	Note  string `json:"proof_note,omitempty"`
}

func proofOf(proof spec.Proof) listedProof {
	return listedProof{cmp.Or(proof.Level, proofNone), proof.Note}
}

// A listedPart is a distro, a provider or an engine.
type listedPart struct {
	Input   string `json:"input,omitempty"`
	Name    string `json:"name"`
	Summary string `json:"summary"`
	listedProof
}

type catalogListing struct {
	Components []listedComponent `json:"components,omitempty"`
	Distros    []listedPart      `json:"distros,omitempty"`
	Providers  []listedPart      `json:"providers,omitempty"`
	Engines    []listedPart      `json:"engines,omitempty"`
	Rules      []listedRule      `json:"rules,omitempty"`
}

// listedEngines repeats the first table of docs/engines.md.
var listedEngines = []listedPart{
	{Name: "embedded", Summary: "BuildKit inside gdrstack", listedProof: listedProof{Proof: proofReal}},
	{Name: "buildkitd", Summary: "A BuildKit daemon, by its address", listedProof: listedProof{proofReal, "a real buildkitd on the same machine"}},
	{Name: "docker", Summary: "Docker's own BuildKit", listedProof: listedProof{proofStandIn, "a fake Docker API in front of a real buildkitd"}},
	{Name: "dagger", Summary: "Dagger", listedProof: listedProof{proofStandIn, "never a real Dagger engine"}},
}

func (a *program) listCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "list [COMPONENT|" + strings.Join(listTopics, "|") + "]",
		Short: "Show the catalogue, and what has had a real build",
		Long:  "Show the catalogue, with the stack file's own specs directories if there is a stack file.\n\n" + proofLegend,
		Example: `  gdrstack list
  gdrstack list ucx
  gdrstack list rules --json`,
		Args: cobra.MaximumNArgs(1),
		ValidArgsFunction: a.completeList(func(c *spec.Catalog, _ string) []string {
			return append(c.ComponentNames(), listTopics...)
		}),
		RunE: func(command *cobra.Command, args []string) error {
			catalog, err := a.catalog(command)
			if err != nil {
				return err
			}
			topic := strings.ReplaceAll(strings.ToLower(append(args, "")[0]), "_", "-")
			if topic == "" || slices.Contains(listTopics, topic) {
				listing := listCatalog(catalog, topic)
				return show(a, listing, listing.print)
			}
			if !slices.Contains(catalog.ComponentNames(), topic) {
				return diag.Usage("there is no component or list %q", args[0]).Suggest(topic, append(catalog.ComponentNames(), listTopics...))
			}
			component := listComponent(catalog.Recipes[topic])
			component.Rules = listRules(catalog, topic)
			return show(a, component, component.print)
		},
	}
}

// catalog returns the stack file's catalogue, or the built-in one where there is no stack file.
func (a *program) catalog(command *cobra.Command) (*spec.Catalog, error) {
	if _, err := os.Stat(a.stackFile); errors.Is(err, fs.ErrNotExist) && !command.Flags().Changed("file") {
		return project.Catalog()
	}
	return project.CatalogOf(a.stackFile)
}

// listCatalog lists one topic or, with none, all but the rules.
func listCatalog(catalog *spec.Catalog, topic string) (l catalogListing) {
	wanted := func(name string) bool { return topic == name || topic == "" }
	if wanted("components") {
		for _, name := range catalog.ComponentNames() {
			l.Components = append(l.Components, listComponent(catalog.Recipes[name]))
		}
	}
	if wanted("distros") {
		for _, name := range vers.Sorted(catalog.DistroNames()) {
			distro := catalog.Distros[name]
			l.Distros = append(l.Distros, listedPart{Name: name, Summary: distro.Summary, listedProof: proofOf(distro.Proof)})
		}
	}
	if wanted("providers") {
		for _, input := range slices.Sorted(maps.Keys(catalog.Providers)) {
			for _, provider := range catalog.Providers[input] {
				l.Providers = append(l.Providers, listedPart{input, provider.Name, provider.Summary, proofOf(provider.Proof)})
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

func (l catalogListing) print(w io.Writer) {
	if l.Rules != nil {
		printRules(w, l.Rules)
		return
	}
	if l.Components != nil {
		rows := [][]string{{"COMPONENT", "PROOF", "VERSIONS (* had a real build)"}}
		for _, component := range l.Components {
			rows = append(rows, []string{component.Name, component.Proof, component.versionList()})
		}
		printTable(w, rows, nil)
		fmt.Fprintln(w)
	}
	printParts(w, "DISTRO", l.Distros)
	printParts(w, "PROVIDER", l.Providers)
	printParts(w, "ENGINE", l.Engines)
	fmt.Fprintln(w, proofLegend)
}

func printParts(w io.Writer, title string, parts []listedPart) {
	if len(parts) == 0 {
		return
	}
	rows := [][]string{{title, "PROOF"}}
	for _, part := range parts {
		name := part.Name
		if part.Input != "" {
			name = part.Input + ": " + name
		}
		rows = append(rows, []string{name, part.Proof, part.noted(part.Summary)})
	}
	printTable(w, rows, nil)
	fmt.Fprintln(w)
}

func (p listedProof) noted(text string) string {
	if p.Note == "" {
		return text
	}
	return strings.TrimSpace(text + " (" + p.Note + ")")
}
