package layout

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"gdrstack/pipeline/internal/pkgfmt"
	"gdrstack/pipeline/internal/pkgfmt/deb"
)

// A libraryUse is all that one package takes from one system library.
type libraryUse struct {
	versions map[string]bool
	// symbols are spelled as dpkg does: name@version, or name@Base.
	symbols map[string]bool
}

// debRelations returns what dpkg-shlibdeps would: the library's package, at
// the first version that has every symbol used.
func (l systemLibrary) debRelations(soname string, use libraryUse) ([]pkgfmt.Relation, error) {
	if l.debPackage == "" {
		return nil, fmt.Errorf("the build root has no dpkg to say which package holds %s; build debs on Debian or Ubuntu", soname)
	}
	field := cmp.Or(fromSymbols(l.symbols, soname, use), fromShlibs(l.shlibs, soname), l.debPackage)
	relations, err := deb.ParseRelations(field)
	if err != nil {
		return nil, fmt.Errorf("dpkg gives a dependency that cannot be read: %q", field)
	}
	return relations, nil
}

// fromSymbols reads a deb-symbols(5) file.
func fromSymbols(file, soname string, use libraryUse) string {
	var templates []string
	var oldest string
	minimums := map[int]string{}
	inside := false
	for line := range strings.Lines(file) {
		fields := strings.Fields(line)
		switch {
		case len(fields) < 2 || line[0] == '#' || line[0] == '*':
		case line[0] != ' ':
			if line[0] != '|' {
				inside = fields[0] == soname
			}
			if inside {
				templates = append(templates, strings.Join(fields[1:], " "))
			}
		case inside:
			symbol, since, template := fields[0], fields[1], 0
			if len(fields) > 2 {
				template, _ = strconv.Atoi(fields[2])
			}
			if template == 0 && (oldest == "" || deb.Compare(since, oldest) < 0) {
				oldest = since
			}
			// A version is listed as a symbol of its own name.
			name, version, _ := strings.Cut(symbol, "@")
			if use.symbols[symbol] || name == version && use.versions[version] {
				minimums[template] = newerDeb(minimums[template], since)
			}
		}
	}
	minimums[0] = newerDeb(minimums[0], oldest)
	var relations []string
	for _, template := range slices.Sorted(maps.Keys(minimums)) {
		if template < 0 || template >= len(templates) {
			continue
		}
		bound := ""
		if minimum := minimums[template]; minimum != "" && minimum != "0" {
			bound = "(>= " + minimum + ")"
		}
		relations = append(relations, strings.ReplaceAll(templates[template], "#MINVER#", bound))
	}
	return strings.Join(relations, ", ")
}

func newerDeb(a, b string) string {
	if a == "" || b != "" && deb.Compare(b, a) > 0 {
		return b
	}
	return a
}

// fromShlibs reads a deb-shlibs(5) file.
func fromShlibs(file, soname string) string {
	for line := range strings.Lines(file) {
		fields := strings.Fields(line)
		if len(fields) > 2 && (soname == fields[0]+".so."+fields[1] || soname == fields[0]+"-"+fields[1]+".so") {
			return strings.Join(fields[2:], " ")
		}
	}
	return ""
}

// mergeMinimums keeps only the highest minimum version of each package.
func mergeMinimums(relations []pkgfmt.Relation) (merged []pkgfmt.Relation) {
	isMinimum := func(r pkgfmt.Relation) bool { return len(r.Or) == 0 && (r.Op == "" || r.Op == ">=") }
	for _, relation := range relations {
		i := slices.IndexFunc(merged, func(r pkgfmt.Relation) bool { return r.Name == relation.Name && isMinimum(r) })
		if i < 0 || !isMinimum(relation) {
			merged = append(merged, relation)
		} else if newerDeb(merged[i].Version, relation.Version) != merged[i].Version {
			merged[i] = relation
		}
	}
	return merged
}
