// Package cond is the little language of specs: conditions and ${name}
// templates over named text values.
package cond

import (
	"path"
	"slices"
	"strings"

	"gdrstack/pipeline/internal/spec/vers"
)

// Lookup gives the value of a name. An empty value is an absent one.
type Lookup interface {
	Get(name string) string
}

// A Tester is a Lookup that wants to know when only a value's presence matters.
type Tester interface {
	IsSet(name string) bool
}

// Vars is a set of named values.
type Vars map[string]string

// Get implements Lookup.
func (v Vars) Get(name string) string { return v[name] }

// Expr is a condition. Its zero value always holds.
//
//	cuda and not opt_binary
//	version >= 1.18 or distro in (rocky8, alma8)
//	kernel ~ *-nvidia* and driver < ${cuda_driver}
//	gpu_arch has 90
//
// Versions compare at the precision of the right side. A comparison with an
// absent value is false, also for !=.
type Expr struct {
	source string
	root   node
	names  []string
	// length is that of the source with its named conditions written out.
	length int
}

// Holds evaluates the condition.
func (e Expr) Holds(vars Lookup) bool { return e.root == nil || e.root.holds(vars) }

// IsGivenAndHolds is Holds for a setting that is off unless it has a condition.
func (e Expr) IsGivenAndHolds(vars Lookup) bool { return !e.IsZero() && e.Holds(vars) }

// IsZero reports whether no condition was given.
func (e Expr) IsZero() bool { return e.root == nil }

// Names returns the names that the condition reads.
func (e Expr) Names() []string { return e.names }

// A Comparison is a test of a name against text. "in" gives one with == for each of its values.
type Comparison struct{ Name, Op, Literal string }

// Comparisons returns those of the condition, in the order written.
func (e Expr) Comparisons() []Comparison { return comparisonsIn(e.root) }

func comparisonsIn(terms ...node) (all []Comparison) {
	for _, term := range terms {
		switch term := term.(type) {
		case allOf:
			all = append(all, comparisonsIn(term...)...)
		case anyOf:
			all = append(all, comparisonsIn(term...)...)
		case negation:
			all = append(all, comparisonsIn(term.node)...)
		case comparison:
			if term.other == "" {
				all = append(all, Comparison{term.name, term.op, term.literal})
			}
		}
	}
	return all
}

func (e Expr) String() string { return e.source }

// MarshalText returns the condition as it was written.
func (e Expr) MarshalText() ([]byte, error) { return []byte(e.source), nil }

type node interface{ holds(Lookup) bool }

type (
	allOf    []node
	anyOf    []node
	negation struct{ node }
	isSet    string
	constant bool
)

func (n allOf) holds(vars Lookup) bool {
	for _, term := range n {
		if !term.holds(vars) {
			return false
		}
	}
	return true
}

func (n anyOf) holds(vars Lookup) bool {
	for _, term := range n {
		if term.holds(vars) {
			return true
		}
	}
	return false
}

func (n negation) holds(vars Lookup) bool { return !n.node.holds(vars) }
func (n constant) holds(Lookup) bool      { return bool(n) }

func (n isSet) holds(vars Lookup) bool {
	if tester, ok := vars.(Tester); ok {
		return tester.IsSet(string(n))
	}
	return IsTrue(vars.Get(string(n)))
}

// IsTrue reports whether a value counts as set.
func IsTrue(value string) bool { return value != "" && value != "false" }

type comparison struct {
	name, op string
	literal  string
	// other names the value to compare with, in place of a literal.
	other string
}

func (c comparison) holds(vars Lookup) bool {
	left, right := vars.Get(c.name), c.literal
	if c.other != "" {
		right = vars.Get(c.other)
	}
	if left == "" || right == "" {
		return false
	}
	switch c.op {
	case "~":
		matched, _ := path.Match(right, left) // the parser has checked the pattern
		return matched
	case "has":
		return slices.Contains(strings.Fields(left), right)
	}
	if !isVersion(left) || !isVersion(right) {
		return c.op == "==" && left == right || c.op == "!=" && left != right
	}
	order := vers.CompareTo(left, right)
	switch c.op {
	case "==":
		return order == 0
	case "!=":
		return order != 0
	case "<":
		return order < 0
	case "<=":
		return order <= 0
	case ">":
		return order > 0
	}
	return order >= 0
}

func isVersion(text string) bool { return text[0] >= '0' && text[0] <= '9' }
