package inspect

import (
	"fmt"
	"path"
	"slices"
)

// Unresolved finds needed libraries that the loader would not find. A library
// is found if a run path entry leads to it in the tree, or if elsewhere, which
// is given the run path's directories, says so.
func Unresolved(tree *Tree, elsewhere func(soname string, runPath []string) bool) (findings []Finding) {
	for _, entry := range tree.Entries {
		if entry.ELF == nil {
			continue
		}
		var dirs []string
		for _, item := range entry.ELF.RunPath {
			dirs = append(dirs, RunPathDir(entry.Path, item))
		}
		for _, needed := range entry.ELF.Needed {
			inTree := slices.ContainsFunc(dirs, func(dir string) bool {
				_, library := tree.Resolve(path.Join(dir, needed.Soname))
				return library != nil && library.ELF != nil
			})
			if !inTree && !elsewhere(needed.Soname, dirs) {
				findings = append(findings, Finding{"unresolved-library", entry.Path, fmt.Sprintf(
					"needs %s, which no package provides; install it with this component, or depend on one that has it", needed.Soname)})
			}
		}
	}
	return findings
}
