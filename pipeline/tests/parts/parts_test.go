// Package parts holds the table that splits `make test-full`, and checks that it is up to date.
package parts

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"gdrstack/pipeline/internal/testkit/testenv"
)

const root = "../../.."

func read(t *testing.T, file string) string {
	t.Helper()
	text, err := os.ReadFile(file)
	testenv.Must(t, err)
	return string(text)
}

// table returns the parts in their order, and the entries of each.
func table(t *testing.T) (parts []string, entries map[string][]string) {
	entries = map[string][]string{}
	for line := range strings.Lines(read(t, "parts.txt")) {
		fields := strings.Fields(line)
		if len(fields) == 0 || strings.HasPrefix(line, "#") {
			continue
		}
		parts = append(parts, fields[0])
		entries[fields[0]] = append(entries[fields[0]], fields[1:]...)
	}
	return slices.Compact(parts), entries
}

var testFunc = regexp.MustCompile(`(?m)^func (Test\w*)\(\w+ \*testing\.T\)`)

// testsIn names the tests in the end-to-end files that match a pattern.
func testsIn(t *testing.T, pattern string) (names []string) {
	files, err := filepath.Glob(filepath.Join("../e2e", pattern))
	testenv.Must(t, err)
	for _, file := range files {
		for _, match := range testFunc.FindAllStringSubmatch(read(t, file), -1) {
			names = append(names, match[1])
		}
	}
	return names
}

func exists(elements ...string) bool {
	_, err := os.Stat(filepath.Join(elements...))
	return err == nil
}

func isPackage(entry string) bool { return strings.HasPrefix(entry, "./") }

// go test passes when -run matches nothing, so a renamed test would move to the last part unnoticed.
func TestEachEntryAddsATestToItsPart(t *testing.T) {
	parts, entries := table(t)
	all, taken := testsIn(t, "*_test.go"), map[string]bool{}
	for _, part := range parts {
		for _, entry := range entries[part] {
			var named []string
			switch test, stack, hasStack := strings.Cut(entry, "/"); {
			case isPackage(entry):
				if exists(root, strings.TrimSuffix(entry, "...")) {
					named = []string{entry}
				}
			case hasStack:
				if slices.Contains(all, test) && !taken[test] && exists(root, "testdata/stacks", stack) {
					named = []string{entry}
				}
			case strings.HasSuffix(entry, ".go"):
				named = testsIn(t, entry)
			default:
				pattern := regexp.MustCompile("^" + entry + "$")
				named = slices.DeleteFunc(slices.Clone(all), func(name string) bool { return !pattern.MatchString(name) })
			}
			if !slices.ContainsFunc(named, func(name string) bool { return !taken[name] }) {
				t.Errorf("%s: %s names no test, or only those of earlier entries", part, entry)
			}
			if isPackage(entry) != isPackage(entries[part][0]) {
				t.Errorf("%s has both packages and end-to-end tests", part)
			}
			for _, name := range named {
				taken[name] = true
			}
		}
	}
	for _, name := range append(all, "./...") {
		if !taken[name] {
			t.Errorf("no part has %s", name)
		}
	}
}

func TestTheManualListsThePartsInOrder(t *testing.T) {
	_, section, _ := strings.Cut(read(t, root+"/docs/testing.md"), "\n## The full run\n")
	section, _, _ = strings.Cut(section, "\n## ")
	var listed []string
	for _, row := range regexp.MustCompile("(?m)^\\| `(.*?)` ").FindAllStringSubmatch(section, -1) {
		listed = append(listed, row[1])
	}
	// The Makefile adds the race detector's part.
	if parts, _ := table(t); !slices.Equal(listed, append([]string{"race"}, parts...)) {
		t.Errorf("docs/testing.md lists %q, want race and %q", listed, parts)
	}
}
