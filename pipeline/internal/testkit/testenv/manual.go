package testenv

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var codeBlock = regexp.MustCompile("(?ms)^```[a-z]+\n(.*?)^```$")

// CodeBlocks returns the text of each block under a heading of a Markdown file that starts with one of some
// lines. There must be one. The heading "" means the text before the first.
func CodeBlocks(t testing.TB, file, heading string, firstLines ...string) string {
	t.Helper()
	page, err := os.ReadFile(file)
	Must(t, err)
	section, found := string(page), true
	if heading != "" {
		_, section, found = strings.Cut(section, "\n## "+heading+"\n")
	}
	section, _, _ = strings.Cut(section, "\n## ")
	var text string
	for _, block := range codeBlock.FindAllStringSubmatch(section, -1) {
		if first, _, _ := strings.Cut(block[1], "\n"); slices.Contains(firstLines, first) {
			text += block[1]
		}
	}
	if !found || text == "" {
		t.Fatalf("%s has no block under %q that starts with one of %q", file, heading, firstLines)
	}
	return text
}
