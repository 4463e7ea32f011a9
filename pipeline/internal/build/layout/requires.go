package layout

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"gdrstack/pipeline/internal/build/inspect"
	"gdrstack/pipeline/internal/pkgfmt"
)

// needs is what the files of one package rely on.
type needs struct {
	// parts are suffixes of this job, and siblings are names that packages have or provide.
	parts, siblings map[string]bool
	system          map[string]libraryUse
	interpreters    map[string]bool
}

func (l linker) needsOf(part Part, files []inspect.Entry, tree *inspect.Tree) needs {
	n := needs{map[string]bool{}, map[string]bool{}, map[string]libraryUse{}, map[string]bool{}}
	for _, suffix := range part.Needs {
		n.parts[suffix] = true
	}
	needPartOf := func(name string) {
		if suffix, ok := l.partOf(name); ok {
			n.parts[suffix] = true
		}
	}
	for _, file := range files {
		if _, target := tree.Resolve(file.Path); file.IsLink() && target != nil && !target.Mode.IsDir() {
			needPartOf(target.Path)
		}
		program := interpreter(file)
		if program != "" && inspect.Matches(file.Path, l.Prefix, "{bin,sbin}/*") && !inspect.Under(program, l.Root) {
			n.interpreters[program] = true
		}
		if !file.ELF.Loadable(l.Base.Arch) {
			continue
		}
		for _, needed := range file.ELF.Needed {
			switch from, library := l.locate(file, needed.Soname); from {
			case fromJob:
				needPartOf(path.Join(library.Dir, needed.Soname))
			case fromSibling:
				n.siblings[library.Package] = true
				if library.Symbols != "" {
					n.siblings[library.Symbols] = true
				}
			case fromSystem:
				n.useSystem(needed, file.ELF.Imports)
			}
		}
	}
	delete(n.parts, part.Suffix)
	return n
}

func (n needs) useSystem(needed inspect.Needed, imports []inspect.Import) {
	use, ok := n.system[needed.Soname]
	if !ok {
		use = libraryUse{map[string]bool{}, map[string]bool{}}
		n.system[needed.Soname] = use
	}
	for _, version := range needed.Versions {
		use.versions[version] = true
	}
	for _, symbol := range imports {
		if symbol.Version == "" || slices.Contains(needed.Versions, symbol.Version) {
			use.symbols[symbol.Name+"@"+cmp.Or(symbol.Version, "Base")] = true
		}
	}
}

// systemRelations returns the requirements on the system's libraries.
func (n needs) systemRelations(system map[string]systemLibrary, format pkgfmt.Format) (relations []pkgfmt.Relation, err error) {
	for _, soname := range slices.Sorted(maps.Keys(n.system)) {
		library, found := system[soname]
		switch {
		case !found:
			return nil, fmt.Errorf("it needs %s, which no package provides", soname)
		case format == pkgfmt.RPM:
			relations = append(relations, rpmRelations(soname, n.system[soname])...)
		case format == pkgfmt.Deb:
			more, err := library.debRelations(soname, n.system[soname])
			if err != nil {
				return nil, err
			}
			relations = mergeMinimums(append(relations, more...))
		}
	}
	return relations, nil
}

// rpmSoname matches the sonames for which rpmbuild generates Provides.
var rpmSoname = regexp.MustCompile(`^(lib|ld[.-]|ld6).*\.so`)

// rpmRelations spells requirements as rpm's elfdeps does.
func rpmRelations(soname string, use libraryUse) (relations []pkgfmt.Relation) {
	if !rpmSoname.MatchString(soname) {
		return nil
	}
	for _, version := range append([]string{""}, slices.Sorted(maps.Keys(use.versions))...) {
		// glibc's rpms do not provide this one.
		if version != "GLIBC_PRIVATE" {
			relations = append(relations, pkgfmt.Relation{Name: soname + "(" + version + ")(64bit)"})
		}
	}
	return relations
}

var programPath = regexp.MustCompile(`^(/[\w.+-]+)*/[a-z][a-z0-9.+-]+$`)

// interpreter returns the program that runs a script, seeing through env.
func interpreter(file inspect.Entry) string {
	if len(file.Interpreter) == 0 {
		return ""
	}
	program := file.Interpreter[0]
	if path.Base(program) == "env" {
		i := slices.IndexFunc(file.Interpreter[1:], func(word string) bool { return word[0] != '-' && !strings.Contains(word, "=") })
		if i < 0 {
			return ""
		}
		program = "/usr/bin/" + path.Base(file.Interpreter[1+i])
	}
	if !programPath.MatchString(program) {
		return ""
	}
	return program
}

// addInterpreters requires sh, and only recommends any other interpreter: a
// rarely used script must not put Perl on every node.
func (n needs) addInterpreters(pkg *pkgfmt.Package, format pkgfmt.Format) {
	for _, program := range slices.Sorted(maps.Keys(n.interpreters)) {
		switch name := path.Base(program); {
		case format == pkgfmt.RPM && name == "sh":
			pkg.Depends = append(pkg.Depends, pkgfmt.Relation{Name: "/bin/sh"})
		case format == pkgfmt.RPM:
			pkg.Recommends = append(pkg.Recommends, pkgfmt.Relation{Name: program})
		case format == pkgfmt.Deb && name != "sh" && name != "bash": // Both are essential there.
			pkg.Recommends = append(pkg.Recommends, pkgfmt.Relation{Name: name})
		}
	}
}
