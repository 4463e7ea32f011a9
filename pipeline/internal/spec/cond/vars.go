// Package cond is the little language of specs: conditions and ${name}
// templates over named text values.
package cond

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
