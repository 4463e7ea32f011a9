package inspect

import (
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// A Finding is one reason not to ship a tree.
type Finding struct {
	// Check names the rule.
	Check   string `json:"check"`
	Path    string `json:"path"`
	Message string `json:"message"`
}

func (f Finding) String() string { return fmt.Sprintf("%s: %s (%s)", f.Path, f.Message, f.Check) }

// Under reports whether name is one of dirs, or lies below one.
func Under(name string, dirs ...string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool {
		return dir != "" && strings.HasPrefix(name+"/", strings.TrimRight(dir, "/")+"/")
	})
}

// Matches reports whether name lies below prefix and, relative to it, matches a glob.
func Matches(name, prefix string, globs ...string) bool {
	relative, below := strings.CutPrefix(name, strings.TrimRight(prefix, "/")+"/")
	return below && MatchesName(relative, globs...)
}

// MatchesName reports whether a name, such as a soname, matches a glob.
func MatchesName(name string, globs ...string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool {
		matched, _ := doublestar.Match(glob, name)
		return matched
	})
}

// BadGlobs reports each malformed glob, which would otherwise match nothing.
func BadGlobs(globs ...string) (findings []Finding) {
	for _, glob := range globs {
		if !doublestar.ValidatePattern(glob) || path.IsAbs(glob) {
			findings = append(findings, Finding{"glob", glob, "is not a valid relative glob; fix it in the recipe"})
		}
	}
	return findings
}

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

// Outside finds files and links that lie below none of the prefixes.
func Outside(tree *Tree, prefixes ...string) (findings []Finding) {
	for _, entry := range tree.Entries {
		if !entry.Mode.IsDir() && !Under(entry.Path, prefixes...) {
			findings = append(findings, Finding{"outside-prefix", entry.Path, fmt.Sprintf(
				"lies outside %s, where other versions would clash with it; move or remove it", strings.Join(prefixes, " and "))})
		}
	}
	return findings
}

// Links finds links that lead to nothing below prefix, and links that leave
// it. A link may lead to or below any of others, which other packages install.
func Links(tree *Tree, prefix string, others ...string) (findings []Finding) {
	for _, entry := range tree.Entries {
		if !entry.IsLink() {
			continue
		}
		switch end, target := tree.Resolve(entry.Path); {
		case Under(end, others...):
		case !Under(end, prefix):
			findings = append(findings, Finding{"link", entry.Path,
				fmt.Sprintf("leads to %s, outside %s; install a copy, or remove the link", end, prefix)})
		case target == nil:
			findings = append(findings, Finding{"link", entry.Path,
				fmt.Sprintf("points to %s, which was not installed; install that, or remove the link", entry.Target)})
		}
	}
	return findings
}

// Modes finds setuid, setgid, world-writable and special files. Those in setUID may be setuid.
func Modes(tree *Tree, setUID ...string) (findings []Finding) {
	for _, entry := range tree.Entries {
		var fault string
		switch mode := entry.Mode; {
		case entry.IsLink():
			continue
		case !mode.IsRegular() && !mode.IsDir():
			fault = "is a device, a pipe or a socket; remove it after installing"
		case mode.IsRegular() && (mode&fs.ModeSetgid != 0 || mode&fs.ModeSetuid != 0 && !slices.Contains(setUID, entry.Path)):
			fault = "would run with root's rights for any user; clear that with chmod ug-s"
		case mode&0o002 != 0:
			fault = "can be changed by any user; clear that with chmod o-w"
		default:
			continue
		}
		findings = append(findings, Finding{"mode", entry.Path, fault})
	}
	return findings
}
