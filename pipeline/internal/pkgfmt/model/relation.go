package model

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// A Relation names another package, or in an rpm any capability.
type Relation struct {
	Name string
	// Op is one of =, >=, <=, > and <, or empty with no Version. > and < are strict.
	Op      string
	Version string
	// Or lists alternatives that serve as well.
	Or []Relation
	// Early marks a requirement of an rpm's install scripts. Only reading sets it.
	Early bool `json:",omitempty"`
}

// A name may end as rpm spells a soname: libc.so.6()(64bit).
var relationForm = regexp.MustCompile(`^\s*([^\s()]+(?:\(\)\(64bit\))?)\s*(?:\(\s*(<<|<=|<|=|>=|>>|>)\s*([^\s()<=>][^\s()]*)\s*\))?\s*$`)

var strictOperators = strings.NewReplacer("<<", "<", ">>", ">")

// ParseRelation parses one relation with its alternatives, as in "a (>= 1) | b".
// It takes a recipe's > and < as well as dpkg's >> and <<. Debian parsers such as
// pault.ag's refuse the former, and split an rpm capability at a colon.
//
// The result's own Or is never nil, because locks hash it as an empty list.
func ParseRelation(text string) (Relation, error) {
	var choices []Relation
	for choice := range strings.SplitSeq(text, "|") {
		match := relationForm.FindStringSubmatch(choice)
		if match == nil {
			return Relation{}, fmt.Errorf("%q is not a package relation", text)
		}
		choices = append(choices, Relation{Name: match[1], Op: strictOperators.Replace(match[2]), Version: match[3]})
	}
	first := choices[0]
	first.Or = choices[1:]
	return first, nil
}

// Choices returns the relation and all its alternatives as one list.
func (r Relation) Choices() []Relation {
	choices := []Relation{{Name: r.Name, Op: r.Op, Version: r.Version}}
	for _, alternative := range r.Or {
		choices = append(choices, alternative.Choices()...)
	}
	return choices
}

// FormatRelations returns each relation as format writes it, and leaves out repeats.
func FormatRelations(relations []Relation, format func(Relation) string) (texts []string) {
	for _, relation := range relations {
		if text := format(relation); !slices.Contains(texts, text) {
			texts = append(texts, text)
		}
	}
	return texts
}
