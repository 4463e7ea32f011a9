package pkgfmt

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// relations holds a package's relations as its format spells them.
type relations struct{ depends, recommends, provides, conflicts, replaces []string }

// debOperators has dpkg's spelling of each operator. Its > and < mean >= and <=.
var debOperators = map[string]string{"=": "=", ">=": ">=", "<=": "<=", ">": ">>", "<": "<<"}

func spellRelations(pkg Package, format Format) (relations, error) {
	var problems []error
	spellAll := func(field string, list []Relation, alternatives bool) (spelled []string) {
		for _, relation := range list {
			text, err := relation.spell(format)
			if err == nil && len(relation.Or) > 0 && !alternatives {
				err = fmt.Errorf("%s cannot have alternatives; list each one", relation.Name)
			}
			if err != nil {
				problems = append(problems, fmt.Errorf("%s: %w", field, err))
			} else if !slices.Contains(spelled, text) {
				spelled = append(spelled, text)
			}
		}
		return spelled
	}
	all := relations{
		depends:    spellAll("depends", pkg.Depends, true),
		recommends: spellAll("recommends", pkg.Recommends, true),
		provides:   spellAll("provides", pkg.Provides, false),
		conflicts:  spellAll("conflicts", pkg.Conflicts, false),
	}
	if format == Deb {
		all.replaces = spellAll("replaces", pkg.Replaces, false)
		for _, provided := range pkg.Provides {
			if provided.Op != "" && provided.Op != "=" {
				problems = append(problems, fmt.Errorf("provides: %s can only have an exact version", provided.Name))
			}
		}
	}
	return all, errors.Join(problems...)
}

func (r Relation) spell(format Format) (string, error) {
	var spelled []string
	for _, choice := range r.choices() {
		text, err := choice.spellAlone(format)
		if err != nil {
			return "", err
		}
		spelled = append(spelled, text)
	}
	if format == RPM && len(spelled) > 1 {
		return "(" + strings.Join(spelled, " or ") + ")", nil
	}
	return strings.Join(spelled, " | "), nil
}

func (r Relation) choices() []Relation {
	choices := []Relation{r}
	for _, alternative := range r.Or {
		choices = append(choices, alternative.choices()...)
	}
	return choices
}

func (r Relation) spellAlone(format Format) (string, error) {
	rules := grammars[format]
	if err := rules.relationName.check("name", r.Name); err != nil {
		return "", err
	}
	if r.Op == "" && r.Version == "" {
		return r.Name, nil
	}
	if debOperators[r.Op] == "" {
		return "", fmt.Errorf("%s: operator %q must be one of = >= <= > <", r.Name, r.Op)
	}
	if err := rules.relationVersion.check(r.Name+": version", r.Version); err != nil {
		return "", err
	}
	if format == RPM {
		return fmt.Sprintf("%s %s %s", r.Name, r.Op, r.Version), nil
	}
	return fmt.Sprintf("%s (%s %s)", r.Name, debOperators[r.Op], r.Version), nil
}
