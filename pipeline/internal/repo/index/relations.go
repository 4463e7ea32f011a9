package index

import (
	"bytes"
	"errors"
	"fmt"
	"html"
	"strings"

	"gdrstack/pipeline/internal/pkgfmt"
	"gdrstack/pipeline/internal/pkgfmt/deb"
	"gdrstack/pipeline/internal/pkgfmt/rpm"
)

// Relations are what a package manager must heed to install a package.
type Relations struct {
	Needs, Provides, Conflicts []pkgfmt.Relation
	// Obsoletes are conflicts with packages by their own names only.
	Obsoletes []pkgfmt.Relation
}

// Relations reads an entry as a client does, and returns why one would refuse it.
// With an error, it still returns those that are well formed.
func (e Entry) Relations(format pkgfmt.Format) (Relations, error) {
	if format == pkgfmt.Deb {
		return debRelations(e[0])
	}
	return rpmRelations(e[0])
}

// MayProvide is a quick test that is false only if an entry provides no other name.
func (e Entry) MayProvide(format pkgfmt.Format) bool {
	if format != pkgfmt.Deb {
		return true
	}
	const field = "provides:"
	for line := range bytes.Lines(e[0]) {
		if len(line) > len(field) && bytes.EqualFold(line[:len(field)], []byte(field)) {
			return true
		}
	}
	return false
}

func debRelations(text []byte) (Relations, error) {
	fields, err := deb.ParseParagraph(string(text))
	if err != nil {
		return Relations{}, err
	}
	read := func(names ...string) (all []pkgfmt.Relation) {
		for _, name := range names {
			relations, _ := fields.Relations(name) // Check reports the error.
			all = append(all, relations...)
		}
		return all
	}
	return Relations{Needs: read("Pre-Depends", "Depends"), Provides: read("Provides"), Conflicts: read("Conflicts", "Breaks")},
		fields.Check()
}

// maxAttribute is the most that dnf's XML parser reads in one tag.
const maxAttribute = 9_000_000

var flagOperators = map[string]string{"LT": "<", "LE": "<=", "EQ": "=", "GE": ">=", "GT": ">"}

// rpmRelations reads the lines that xmlText.relations wrote, many times as fast as an XML parser would.
// No text can pass for one of them, since its line breaks and brackets are escaped.
func rpmRelations(text []byte) (all Relations, err error) {
	lists := map[string]*[]pkgfmt.Relation{
		"requires": &all.Needs, "provides": &all.Provides, "conflicts": &all.Conflicts, "obsoletes": &all.Obsoletes}
	kind := ""
	for line := range strings.Lines(string(text)) {
		if opened, found := strings.CutPrefix(line, "  <rpm:"); found {
			kind, _, _ = strings.Cut(opened, ">")
		}
		if !strings.HasPrefix(line, "    <rpm:entry ") {
			continue
		}
		relations, fault := rpmRelation(line)
		if fault != nil {
			err = fmt.Errorf("%s: %w", kind, fault)
		} else if list := lists[kind]; list != nil && (kind == "requires" || !strings.HasPrefix(attribute(line, "name"), "(")) {
			*list = append(*list, relations...)
		}
	}
	return all, err
}

func rpmRelation(line string) ([]pkgfmt.Relation, error) {
	relation := pkgfmt.Relation{Name: attribute(line, "name"), Op: flagOperators[attribute(line, "flags")]}
	switch {
	case len(line) > maxAttribute:
		return nil, fmt.Errorf("%.60q is longer than dnf reads", relation.Name)
	case relation.Name == "":
		return nil, errors.New("an entry has no name")
	case relation.Name[0] == '(':
		return rpm.ParseRich(relation.Name)
	case relation.Op != "":
		relation.Version = attribute(line, "ver")
		if epoch := attribute(line, "epoch"); epoch != "0" {
			relation.Version = epoch + ":" + relation.Version
		}
		if release := attribute(line, "rel"); release != "" {
			relation.Version += "-" + release
		}
	}
	return []pkgfmt.Relation{relation}, nil
}

func attribute(line, name string) string {
	_, rest, _ := strings.Cut(line, " "+name+`="`)
	value, _, _ := strings.Cut(rest, `"`)
	return html.UnescapeString(value)
}
