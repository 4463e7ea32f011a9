package secret

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
)

const (
	versionControl = "version-control data"
	gitLogins      = ".git-credentials"
)

var versionControlNames = []string{".git", gitLogins, ".hg", ".svn", ".bzr", ".jj", ".sl", ".pijul", "_darcs", "CVS", ".fslckout", "_FOSSIL_"}

// IsVersionControl reports whether a file or directory of this name is a version-control
// system's own. Such data differs in each clone, and may hold logins and deleted secrets.
func IsVersionControl(name string) bool { return slices.Contains(versionControlNames, name) }

var gitPack = regexp.MustCompile(`^(PACK\x00\x00\x00[\x02\x03]|# v[23] git bundle\n)`)

// isHistory recognises git's data under any name: a pack, a bundle, or the head of a bare repository.
func isHistory(name string, head []byte) bool {
	return gitPack.Match(head[:min(len(head), 16)]) || strings.HasSuffix(name, "HEAD") && bytes.HasPrefix(head, []byte("ref: refs/"))
}
