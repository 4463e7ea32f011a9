package inspect

import (
	"fmt"
	"path"
	"slices"
	"strings"
)

// MustNotNeed finds files that match one of files and need a library that
// matches one of libraries, directly or through another library of the tree.
// If files match no ELF file, that is a finding too: the rule could never fail.
func MustNotNeed(tree *Tree, prefix string, files, libraries []string) []Finding {
	findings := BadGlobs(slices.Concat(files, libraries)...)
	if len(findings) > 0 || len(files) == 0 {
		return findings
	}
	checked := slices.DeleteFunc(tree.matching(prefix, files...), func(e *Entry) bool { return e.ELF == nil })
	if len(checked) == 0 {
		return []Finding{{"must-not-need", prefix,
			fmt.Sprintf("no program or library matches %s; fix the globs in the recipe", strings.Join(files, ", "))}}
	}
	for _, file := range checked {
		for _, chain := range tree.chainsTo(libraries, file, map[*Entry]bool{}) {
			findings = append(findings, Finding{"must-not-need", file.Path,
				fmt.Sprintf("needs %s, so it cannot load on a node without that; build that part as a plugin", chain)})
		}
	}
	return findings
}

// chainsTo describes each way in which file comes to need one of the libraries.
func (t *Tree) chainsTo(libraries []string, file *Entry, visited map[*Entry]bool) (chains []string) {
	visited[file] = true
	for _, needed := range file.ELF.Needed {
		if MatchesName(path.Base(needed.Soname), libraries...) {
			chains = append(chains, needed.Soname)
			continue
		}
		for i := range t.Entries {
			if next := &t.Entries[i]; next.ELF != nil && next.ELF.Soname == needed.Soname && !visited[next] {
				for _, chain := range t.chainsTo(libraries, next, visited) {
					chains = append(chains, chain+" through "+needed.Soname)
				}
			}
		}
	}
	return chains
}
