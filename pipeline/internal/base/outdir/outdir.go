// Package outdir recognises a build's output directory, for the stages that come before the build.
package outdir

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Journal is the file in which builds note what they have put in their output.
const Journal = ".gdrstack-output"

// Reports are the files that a build writes at the top of its output.
var Reports = []string{"report.json", "report.html", "summary.md", "junit.xml"}

// Made reports whether gdrstack's commands write a name at the top of an output.
func Made(name string) bool {
	return slices.Contains(Reports, name) || strings.HasPrefix(strings.TrimLeft(name, "."), Journal[1:]) ||
		slices.Contains([]string{"packages", "repo", "logs", "images", "reproduced"}, name)
}

// Is reports whether a build has written to dir. The first release kept no journal, so its report counts too.
func Is(dir string) bool {
	if _, err := os.Lstat(filepath.Join(dir, Journal)); err == nil {
		return true
	}
	var report struct{ Gdrstack, Stack string }
	text, err := os.ReadFile(filepath.Join(dir, Reports[0]))
	return err == nil && json.Unmarshal(text, &report) == nil && report.Gdrstack != "" && report.Stack != ""
}
