// Package envfile writes the env.sh and the modulefile that put a package to use.
package envfile

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// An Env is a set of changes to a user's environment.
type Env struct {
	Name    string
	Summary string
	// Root is the directory that moves as a whole, such as /opt/site.
	Root string
	// Self is where the file being written is installed.
	Self string
	// Relocatable finds values under Root from the file's own place, which
	// must then be under Root too.
	Relocatable bool
	// Prepend puts each value in turn at the front of a list such as PATH.
	Prepend []Var
	Set     []Var
	// Conflicts names modules that cannot be loaded with this one. An env.sh has no such check.
	Conflicts []string
}

// A Var is an environment variable and a value for it.
type Var struct{ Name, Value string }

// manPath replaces man's own search path, unless it has an empty entry.
const manPath = "MANPATH"

var (
	variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
	moduleName   = regexp.MustCompile(`^\w[\w.+/-]*$`)
)

// Validate reports what no file can express. For such an Env, Shell and
// Modulefile return a file that changes nothing and fails with this error.
func (e Env) Validate() error {
	var problems []error
	for _, v := range slices.Concat(e.Prepend, e.Set) {
		if !variableName.MatchString(v.Name) {
			problems = append(problems, fmt.Errorf("%q cannot name a variable; use letters, digits and _", v.Name))
		}
		if strings.ContainsFunc(v.Value, unicode.IsControl) {
			problems = append(problems, fmt.Errorf("the value of %q holds a line break or a control character; remove it", v.Name))
		}
	}
	for _, v := range e.Prepend {
		if slices.Contains(strings.Split(v.Value, ":"), "") {
			problems = append(problems, fmt.Errorf("an empty entry in %q would mean the working directory; remove it", v.Name))
		}
		// Lmod pastes these values into Lua without escaping them.
		if strings.ContainsAny(v.Value, `"\`) {
			problems = append(problems, fmt.Errorf("an entry of %q holds a double quote or a backslash, which Lmod misreads; remove it", v.Name))
		}
	}
	for _, name := range e.Conflicts {
		if !moduleName.MatchString(name) {
			problems = append(problems, fmt.Errorf("%q cannot name a module; use letters, digits and _ . + / -", name))
		}
	}
	if rest, under := e.belowRoot(e.Self); e.Relocatable && (!under || rest == "" || path.Clean(e.Self) != e.Self) {
		problems = append(problems, fmt.Errorf("%q cannot be relocatable, as it is not below %q", e.Self, e.Root))
	}
	return errors.Join(problems...)
}

// belowRoot returns what follows Root in a path.
func (e Env) belowRoot(name string) (rest string, ok bool) {
	rest, ok = strings.CutPrefix(name, strings.TrimRight(e.Root, "/"))
	return rest, ok && path.IsAbs(e.Root) && (rest == "" || rest[0] == '/')
}

// spell quotes a value, with root standing for Root if the file is relocatable.
func (e Env) spell(value, root string, quote func(string) string) string {
	if !e.Relocatable {
		return quote(value)
	}
	items := strings.Split(value, ":")
	for i, item := range items {
		rest, under := e.belowRoot(item)
		switch {
		case !under:
			items[i] = quote(item)
		case rest == "":
			items[i] = root
		default:
			items[i] = root + quote(rest)
		}
	}
	return strings.Join(items, ":")
}

// title returns the name and the summary as one line.
func (e Env) title() string {
	words := strings.FieldsFunc(e.Name+": "+e.Summary, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) })
	return strings.Trim(strings.Join(words, " "), ": ")
}
