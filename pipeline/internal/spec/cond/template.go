package cond

import (
	"fmt"
	"strings"
)

// Template is text in which ${name} stands for a value. $${ is a literal ${.
type Template string

// Names returns the names that the template uses.
func (t Template) Names() []string {
	var names []string
	t.replace(func(name string) string {
		names = append(names, name)
		return ""
	})
	return names
}

// Expand fills in the values. A name with none is an error, since an empty
// path or version would make a command that runs and is wrong.
func (t Template) Expand(vars Lookup) (string, error) {
	var err error
	text := t.replace(func(name string) string {
		value := vars.Get(name)
		if value == "" && err == nil {
			err = fmt.Errorf("${%s} has no value here", name)
		}
		return value
	})
	return text, err
}

// Describe is Expand for messages, where an absent value reads "none".
func (t Template) Describe(vars Lookup) string {
	return t.replace(func(name string) string {
		if value := vars.Get(name); value != "" {
			return value
		}
		return "none"
	})
}

func (t Template) replace(value func(name string) string) string {
	if name, ok := reference(string(t)); ok {
		return value(name)
	}
	var filled strings.Builder
	for rest := string(t); ; {
		start := strings.Index(rest, "${")
		switch {
		case start < 0 && len(rest) == len(t):
			return rest
		case start < 0:
			filled.WriteString(rest)
			return filled.String()
		case start > 0 && rest[start-1] == '$':
			filled.WriteString(rest[:start] + "{")
			rest = rest[start+2:]
			continue
		}
		end := start + 2 + nameLength(rest[start+2:])
		if end == start+2 || !strings.HasPrefix(rest[end:], "}") {
			filled.WriteString(rest[:end])
			rest = rest[end:]
			continue
		}
		filled.WriteString(rest[:start])
		filled.WriteString(value(rest[start+2 : end]))
		rest = rest[end+1:]
	}
}

// reference returns the name in a text that is just ${name}.
func reference(text string) (name string, ok bool) {
	name, opened := strings.CutPrefix(text, "${")
	name, closed := strings.CutSuffix(name, "}")
	return name, opened && closed && isName(name)
}

func isName(text string) bool { return text != "" && nameLength(text) == len(text) }

// nameLength measures the name that starts a text: a lower-case letter, then those, digits and _.
func nameLength(text string) int {
	for i := range len(text) {
		if c := text[i]; (c < 'a' || c > 'z') && (i == 0 || c != '_' && (c < '0' || c > '9')) {
			return i
		}
	}
	return len(text)
}
