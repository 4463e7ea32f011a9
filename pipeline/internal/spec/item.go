// Package spec holds the types of stack files and of the catalogue (recipes,
// distros, providers, rules), and reads them. It does no other I/O.
package spec

import (
	"regexp"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/spec/cond"
	"gdrstack/pipeline/internal/spec/yamlfile"
)

// Format is the newest format of stack and catalogue files.
const Format = 1

// Text is a scalar and its place.
type Text = yamlfile.Text

// An Item is one entry of a list: a value, or values under a condition.
type Item[T ~string] struct {
	Pos   diag.Pos
	Given yamlfile.Given
	Text  T         `yaml:"text,short"`
	When  cond.Expr `yaml:"when" help:"A condition, such as: cuda and version >= 1.18"`
	Then  []Item[T] `yaml:"then" help:"Values for when the condition holds"`
	Else  []Item[T] `yaml:"else" help:"Values for when it does not"`
}

// Words are values such as arguments and globs. ${name} is filled in, and each
// stays one word wherever it lands.
type Words []Item[cond.Template]

// Lines are shell text. Nothing is pasted into them: the names that they
// mention are set as shell variables before they run.
type Lines []Item[string]

func walk[T ~string](items []Item[T], vars cond.Lookup, visit func(Item[T])) {
	for _, item := range items {
		if !item.When.Holds(vars) {
			walk(item.Else, vars, visit)
			continue
		}
		if item.Text != "" {
			visit(item)
		}
		walk(item.Then, vars, visit)
	}
}

// Texts returns the words whose conditions hold, filled in, with their places.
func (w Words) Texts(vars cond.Lookup, errs *diag.List) []Text {
	var texts []Text
	walk(w, vars, func(item Item[cond.Template]) {
		texts = append(texts, Text{Value: Expand(item.Text, item.Pos, vars, errs), Pos: item.Pos})
	})
	return texts
}

// Expand is Texts without the places.
func (w Words) Expand(vars cond.Lookup, errs *diag.List) []string {
	return yamlfile.Values(w.Texts(vars, errs))
}

// Select returns the lines whose conditions hold.
func (l Lines) Select(vars cond.Lookup) []string {
	var lines []string
	walk(l, vars, func(item Item[string]) { lines = append(lines, item.Text) })
	return lines
}

// Expand fills in one template, and records at pos a name that has no value.
func Expand(template cond.Template, pos diag.Pos, vars cond.Lookup, errs *diag.List) string {
	text, err := template.Expand(vars)
	if err != nil {
		errs.Add(pos, "%v", err).WithFix("put this item under a when that tests for it")
	}
	return text
}

// Proof says what a part of the catalogue has been run against.
type Proof struct {
	Level string `yaml:"level,short" enum:"real stand-in none" help:"real: built from the real thing; stand-in: only against a test stand-in; none: planned and rendered only"`
	Note  string `yaml:"note" help:"What exactly was run"`
}

var sha256Text = regexp.MustCompile(`^[0-9a-fA-F]{64}$`)

var loginInURL = regexp.MustCompile(`^[^/]*//[^/?#]*@`)

// checkNoLogin guards an address that a lock or a log may repeat.
func checkNoLogin(address Text, errs *diag.List) {
	if loginInURL.MatchString(address.Value) {
		errs.Add(address.Pos, "this address holds a login, which a lock or a log would show").
			WithFix("move it to credentials in the settings")
	}
}

func checkSum(sum Text, errs *diag.List) {
	if sum.Value != "" && !sha256Text.MatchString(sum.Value) {
		errs.Add(sum.Pos, "%q is not a sha256", sum.Value).WithFix("give the 64 hex digits that sha256sum prints")
	}
}

// First returns the first of some expanded words, or "" when there is none.
func First(words []string) string {
	if len(words) == 0 {
		return ""
	}
	return words[0]
}
