package inspect

import (
	"fmt"
	"path"
	"slices"
	"strings"
)

// RunPathDir returns the directory that a run path entry of the file means.
// It is not absolute if the entry depends on the working directory.
func RunPathDir(file, entry string) string {
	for _, origin := range []string{"$ORIGIN", "${ORIGIN}"} {
		if Under(entry, origin) {
			return path.Join(path.Dir(file), entry[len(origin):])
		}
	}
	return path.Clean(entry)
}

// IsStubDir reports whether dir holds libraries that are meant only for linking.
func IsStubDir(dir string) bool { return slices.Contains(strings.Split(dir, "/"), "stubs") }

// RunPaths finds run path entries that are empty, relative or lead to stubs,
// and those outside the allowed directories, as every build directory is.
func RunPaths(tree *Tree, allowed ...string) (findings []Finding) {
	for _, entry := range tree.Entries {
		if entry.ELF == nil {
			continue
		}
		for _, item := range entry.ELF.RunPath {
			var fault string
			switch dir := RunPathDir(entry.Path, item); {
			case !path.IsAbs(dir):
				fault = "loads libraries from whatever the working directory is"
			case IsStubDir(dir):
				fault = "holds link stubs, which would be loaded in place of the driver"
			case !Under(dir, allowed...):
				fault = "is a build directory, or another that no package installs"
			default:
				continue
			}
			findings = append(findings, Finding{"run-path", entry.Path,
				fmt.Sprintf("run path entry %q %s; take it out of the link flags", item, fault)})
		}
	}
	return findings
}
