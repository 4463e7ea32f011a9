package layout

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/build/inspect"
)

// partOf returns the suffix of the part that takes a path.
func (j Job) partOf(name string) (suffix string, ok bool) {
	if isDebugFile(name) {
		return DebugSuffix, true
	}
	for _, part := range j.Parts {
		if inspect.Matches(name, j.Prefix, part.Files...) {
			return part.Suffix, true
		}
	}
	return "", false
}

// allParts returns the job's parts and the one for debug symbols.
func (j Job) allParts() []Part {
	if slices.ContainsFunc(j.Parts, func(part Part) bool { return part.Suffix == DebugSuffix }) {
		return j.Parts
	}
	debug := Part{Suffix: DebugSuffix, Summary: "Debug symbols for " + j.Base.Name, Needs: []string{""}}
	return append(slices.Clone(j.Parts), debug)
}

func (j Job) validate() error {
	if !inspect.Under(j.Prefix, j.Root) {
		return fmt.Errorf("prefix %q is not below %q", j.Prefix, j.Root)
	}
	seen := map[string]bool{}
	for _, part := range j.Parts {
		if seen[part.Suffix] {
			return fmt.Errorf("package %s is listed twice", j.PackageName(part.Suffix))
		}
		seen[part.Suffix] = true
		if bad := inspect.BadGlobs(slices.Concat(part.Files, part.Config)...); len(bad) > 0 {
			return errors.New(bad[0].String())
		}
	}
	return nil
}

// maxListed keeps an error about a forgotten directory readable.
const maxListed = 40

// split returns the entries of each part that is not left out, by suffix.
// Of the directories, it lists only the empty ones.
func (j Job) split(tree *inspect.Tree) (map[string][]inspect.Entry, error) {
	entries := map[string][]inspect.Entry{}
	var unpackaged []string
	hasChildren := map[string]bool{}
	for _, entry := range tree.Entries {
		hasChildren[entry.Path[:strings.LastIndex(entry.Path, "/")]] = true
		if entry.Mode.IsDir() {
			continue
		}
		if suffix, ok := j.partOf(entry.Path); ok {
			entries[suffix] = append(entries[suffix], entry)
		} else {
			unpackaged = append(unpackaged, entry.Path)
		}
	}
	if len(unpackaged) > 0 {
		err := fmt.Errorf("%s installed files that are in no package:%s", j.Base.Name, diag.Below(diag.Some(unpackaged, maxListed)))
		return nil, diag.WithFix(err, "add a glob for them to a package of the recipe, or remove them after installing")
	}
	if len(entries) == 0 {
		return nil, fmt.Errorf("%s installed no file; check that its install step uses DESTDIR", j.Base.Name)
	}
	for _, entry := range tree.Entries {
		if !entry.Mode.IsDir() || hasChildren[entry.Path] {
			continue
		}
		suffix, taken := j.partOf(entry.Path)
		if _, kept := entries[suffix]; taken && kept {
			entries[suffix] = append(entries[suffix], entry)
		}
	}
	return entries, nil
}
