package inspect

import (
	"path"
	"slices"
)

// Missing finds each glob that matches no file. Directories and dangling links don't count.
func Missing(tree *Tree, prefix string, globs []string) []Finding {
	findings := BadGlobs(globs...)
	if len(findings) > 0 {
		return findings
	}
	for _, glob := range globs {
		if len(tree.matching(prefix, glob)) == 0 {
			findings = append(findings, Finding{"missing", path.Join(prefix, glob),
				"was not installed; the log of the configure step usually says why"})
		}
	}
	return findings
}

// matching returns the regular files that match a glob, or that a matching link leads to.
func (t *Tree) matching(prefix string, globs ...string) (files []*Entry) {
	for _, entry := range t.Entries {
		if !Matches(entry.Path, prefix, globs...) {
			continue
		}
		if _, file := t.Resolve(entry.Path); file != nil && file.Mode.IsRegular() && !slices.Contains(files, file) {
			files = append(files, file)
		}
	}
	return files
}
