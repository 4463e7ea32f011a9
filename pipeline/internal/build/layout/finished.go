package layout

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"gdrstack/pipeline/internal/build/inspect"
)

// finished is what FinishScript left.
type finished struct {
	tree   *inspect.Tree
	system map[string]systemLibrary
}

func readFinished(dir string) (finished, error) {
	tree, err := inspect.Scan(filepath.Join(dir, "root"))
	if err != nil {
		return finished{}, err
	}
	system, err := readSystemLibraries(dir)
	if err != nil {
		return finished{}, fmt.Errorf("reading the list of system libraries: %w", err)
	}
	return finished{tree, system}, nil
}

const (
	// systemList has a line for each system library that a package of the
	// build root holds: soname, path and dpkg package, between tabs.
	systemList       = "system-libraries"
	systemListHeader = "format 1"
)

type systemLibrary struct {
	// debPackage is empty in a root without dpkg.
	debPackage string
	// symbols and shlibs are that package's control files, or empty.
	symbols, shlibs string
}

func readSystemLibraries(dir string) (map[string]systemLibrary, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	list, err := root.ReadFile(systemList)
	if err != nil {
		return nil, err
	}
	header, lines, _ := strings.Cut(string(list), "\n")
	if header != systemListHeader {
		return nil, fmt.Errorf("it starts with %q, and this gdrstack reads %q; upgrade it, or use another cache", header, systemListHeader)
	}
	libraries := map[string]systemLibrary{}
	for line := range strings.Lines(lines) {
		fields := strings.Split(strings.TrimSuffix(line, "\n"), "\t")
		if len(fields) != 3 {
			return nil, fmt.Errorf("line %q is damaged", line)
		}
		library := systemLibrary{debPackage: fields[2]}
		if library.debPackage != "" {
			for kind, text := range map[string]*string{"symbols": &library.symbols, "shlibs": &library.shlibs} {
				content, err := root.ReadFile("dpkg/" + library.debPackage + "." + kind)
				if err != nil {
					return nil, err
				}
				*text = string(content)
			}
		}
		libraries[fields[0]] = library
	}
	return libraries, nil
}
