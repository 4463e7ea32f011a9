package cli

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"gdrstack/pipeline/internal/app"
	"gdrstack/pipeline/internal/spec"
)

const proofLegend = `real: built from the real thing. stand-in: run only against a stand-in that
has its documented interface. none: planned and rendered, never run.`

func (a *program) listCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "list [COMPONENT|" + strings.Join(app.ListTopics, "|") + "]",
		Short: "Show the catalogue, and what has had a real build",
		Long:  "Show the catalogue, with the stack file's own specs directories if there is a stack file.\n\n" + proofLegend,
		Example: `  gdrstack list
  gdrstack list ucx
  gdrstack list rules --json`,
		Args: cobra.MaximumNArgs(1),
		ValidArgsFunction: a.completeList(func(c app.Choices, _ string) []string {
			return append(c.Components, app.ListTopics...)
		}),
		RunE: func(_ *cobra.Command, args []string) error {
			listing, err := app.List(a.env(), app.ListOptions{Topic: firstOr(args, "")})
			if err != nil {
				return err
			}
			if component := listing.Component; component != nil {
				return show(a, component, func(w io.Writer) { printComponent(w, component) })
			}
			return show(a, listing, func(w io.Writer) { printListing(w, listing) })
		},
	}
}

func printListing(w io.Writer, l app.Listing) {
	if l.Rules != nil {
		printRules(w, l.Rules)
		return
	}
	if l.Components != nil {
		rows := [][]string{{"COMPONENT", "PROOF", "VERSIONS (* had a real build)"}}
		for _, component := range l.Components {
			rows = append(rows, []string{component.Name, component.Level, versionList(component)})
		}
		printTable(w, rows, nil)
		fmt.Fprintln(w)
	}
	printParts(w, "DISTRO", l.Distros)
	printParts(w, "PROVIDER", l.Providers)
	printParts(w, "ENGINE", l.Engines)
	fmt.Fprintln(w, proofLegend)
}

func printParts(w io.Writer, title string, parts []app.ListedPart) {
	if len(parts) == 0 {
		return
	}
	rows := [][]string{{title, "PROOF"}}
	for _, part := range parts {
		name := part.Name
		if part.Input != "" {
			name = part.Input + ": " + name
		}
		rows = append(rows, []string{name, part.Level, withNote(part.Summary, part.Proof)})
	}
	printTable(w, rows, nil)
	fmt.Fprintln(w)
}

func withNote(text string, p app.Proof) string {
	if p.Note == "" {
		return text
	}
	return strings.TrimSpace(text + " (" + p.Note + ")")
}

func versionList(c app.ListedComponent) string {
	var words []string
	if c.VersionFrom != "" {
		words = append(words, "(any "+c.VersionFrom+")")
	}
	for _, release := range c.Versions {
		if release.Level == app.ProofReal {
			release.Version += "*"
		}
		words = append(words, release.Version)
	}
	return strings.Join(words, " ")
}

func printComponent(w io.Writer, c *app.ListedComponent) {
	fmt.Fprintf(w, "%s: %s\n\n", c.Name, c.Summary)
	about := [][]string{
		{"homepage", c.Homepage}, {"proof", withNote(c.Level, c.Proof)},
		{"jobs", strings.Join(c.Kinds, ", ")}, {"version from", c.VersionFrom},
	}
	printTable(w, slices.DeleteFunc(about, func(row []string) bool { return row[1] == "" }), nil)

	versions := [][]string{{"VERSION", "CHECKSUM FOR", "PROOF"}}
	for _, release := range c.Versions {
		pinned := orDash(strings.Join(release.Pinned, ", "))
		versions = append(versions, []string{release.Version, pinned, withNote(release.Level, release.Proof)})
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

func printRules(w io.Writer, rules []app.ListedRule) {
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
		printTable(w, [][]string{
			{"  for", scope}, {"  when", rule.When}, {"  reason", rule.Reason}, {"  fix", rule.Fix}, {"  source", rule.Source},
		}, nil)
	}
}

func (a *program) schemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "schema [" + strings.Join(spec.SchemaKinds, "|") + "]",
		Short: "Print a JSON Schema for editors",
		Long: "Print the JSON Schema of a stack file, or of a file in a specs directory.\n" +
			"To use it, start the YAML file with: # yaml-language-server: $schema=stack.schema.json",
		Example:   "  gdrstack schema > stack.schema.json\n  gdrstack schema recipe > recipe.schema.json",
		Args:      cobra.MaximumNArgs(1),
		ValidArgs: spec.SchemaKinds,
		RunE: func(_ *cobra.Command, args []string) error {
			schema, err := app.Schema(a.env(), app.SchemaOptions{Kind: firstOr(args, "stack")})
			if err != nil {
				return err
			}
			return a.printJSON(schema)
		},
	}
}
