package inspect

import (
	"fmt"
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
