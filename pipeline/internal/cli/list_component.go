package cli

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"gdrstack/pipeline/internal/spec"
	"gdrstack/pipeline/internal/spec/vers"
)

type listedComponent struct {
	Name     string `json:"name"`
	Summary  string `json:"summary"`
	Homepage string `json:"homepage,omitempty"`
	listedProof
	// VersionFrom is the axis that gives its version.
	VersionFrom string          `json:"version_from,omitempty"`
	Versions    []listedRelease `json:"versions"`
	Kinds       []string        `json:"kinds"`
	Options     []listedOption  `json:"options"`
	Rules       []listedRule    `json:"rules,omitempty"`
}

type listedRelease struct {
	Version string `json:"version"`
	listedProof
	// Pinned holds the origins whose checksum the catalogue has.
	Pinned []string `json:"pinned"`
}

type listedOption struct {
	Name    string   `json:"name"`
	Default string   `json:"default"`
	Values  []string `json:"values,omitempty"`
	Help    string   `json:"help"`
}

func listComponent(recipe *spec.Recipe) listedComponent {
	c := listedComponent{
		Name: recipe.Name, Summary: recipe.Summary, Homepage: recipe.Homepage, listedProof: proofOf(recipe.Proof),
		VersionFrom: strings.Join(recipe.VersionFrom.Names(), ", "), Versions: []listedRelease{}, Kinds: []string{}, Options: []listedOption{},
	}
	for _, version := range vers.Sorted(recipe.Versions.Keys()) {
		release, _ := recipe.Versions.Get(version)
		c.Versions = append(c.Versions, listedRelease{version, proofOf(release.Proof), release.SHA256.Keys()})
	}
	for _, job := range recipe.Jobs {
		if !job.OnDemand {
			c.Kinds = append(c.Kinds, job.Kind)
		}
	}
	for _, option := range recipe.Options {
		c.Options = append(c.Options, listedOption{option.Key, option.Value.Default, option.Value.Values, option.Value.Help})
	}
	return c
}

func (c listedComponent) versionList() string {
	var words []string
	if c.VersionFrom != "" {
		words = append(words, "(any "+c.VersionFrom+")")
	}
	for _, release := range c.Versions {
		if release.Proof == proofReal {
			release.Version += "*"
		}
		words = append(words, release.Version)
	}
	return strings.Join(words, " ")
}

func (c listedComponent) print(w io.Writer) {
	fmt.Fprintf(w, "%s: %s\n\n", c.Name, c.Summary)
	about := [][]string{{"homepage", c.Homepage}, {"proof", c.noted(c.Proof)}, {"jobs", strings.Join(c.Kinds, ", ")}, {"version from", c.VersionFrom}}
	printTable(w, slices.DeleteFunc(about, func(row []string) bool { return row[1] == "" }), nil)

	versions := [][]string{{"VERSION", "CHECKSUM FOR", "PROOF"}}
	for _, release := range c.Versions {
		versions = append(versions, []string{release.Version, orDash(strings.Join(release.Pinned, ", ")), release.noted(release.Proof)})
	}
	options := [][]string{{"OPTION", "DEFAULT"}}
	for _, option := range c.Options {
		if len(option.Values) > 0 {
			option.Help += " (" + strings.Join(option.Values, ", ") + ")"
		}
		options = append(options, []string{option.Name, option.Default, option.Help})
	}
	rules := [][]string{{"RULE", "GRADE", "WHEN"}}
	for _, rule := range c.Rules {
		rules = append(rules, []string{rule.ID, rule.Grade, rule.When})
	}
	for _, table := range [][][]string{versions, options, rules} {
		if len(table) > 1 {
			fmt.Fprintln(w)
			printTable(w, table, nil)
		}
	}
}

type listedRule struct {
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
func listRules(catalog *spec.Catalog, component string) (rules []listedRule) {
	for _, r := range catalog.Rules {
		if component == "" || slices.Contains(r.Components, component) {
			rules = append(rules, listedRule{
				ID: r.ID, Grade: r.Grade, Components: append([]string{}, r.Components...), Kinds: append([]string{}, r.Kinds...),
				When: r.When.String(), Reason: string(r.Reason), Fix: string(r.Fix), Source: r.Source,
			})
		}
	}
	return rules
}

func printRules(w io.Writer, rules []listedRule) {
	for i, rule := range rules {
		if i > 0 {
			fmt.Fprintln(w)
		}
		scope := strings.ReplaceAll(strings.Join(rule.Components, ", "), spec.EveryComponent, "any component")
		if scope == "" {
			scope = "the whole cell"
		} else if len(rule.Kinds) > 0 {
			scope += " (" + strings.Join(rule.Kinds, ", ") + ")"
		}
		fmt.Fprintf(w, "%s (%s)\n", rule.ID, rule.Grade)
		printTable(w, [][]string{{"  for", scope}, {"  when", rule.When}, {"  reason", rule.Reason}, {"  fix", rule.Fix}, {"  source", rule.Source}}, nil)
	}
}
