// Package manual checks the links of the README and of the pages in docs/.
package manual

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

var (
	fencedCode  = regexp.MustCompile("(?ms)^ *```.*?^ *```$")
	inlineCode  = regexp.MustCompile("`[^`\n]*`")
	link        = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	punctuation = regexp.MustCompile(`[^\pL\pN _-]`)
)

// prose returns a page without its code blocks, whose comments look like headings.
func prose(files fs.FS, page string) (string, error) {
	text, err := fs.ReadFile(files, page)
	return fencedCode.ReplaceAllString(string(text), ""), err
}

// anchors names a page's headings as GitHub does, which numbers the repeats.
func anchors(text string) []string {
	var names []string
	seen := map[string]int{}
	for _, match := range heading.FindAllStringSubmatch(text, -1) {
		name := strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-")
		if seen[name]++; seen[name] > 1 {
			name = fmt.Sprintf("%s-%d", name, seen[name]-1)
		}
		names = append(names, name)
	}
	return names
}

func resolves(files fs.FS, page, target string) bool {
	file, anchor, hasAnchor := strings.Cut(target, "#")
	if file != "" {
		page = path.Join(path.Dir(page), file)
	}
	if !hasAnchor {
		_, err := fs.Stat(files, page)
		return err == nil
	}
	text, err := prose(files, page)
	return err == nil && slices.Contains(anchors(text), anchor)
}

func brokenLinks(t *testing.T, files fs.FS, page string) []string {
	t.Helper()
	text, err := prose(files, page)
	if err != nil {
		t.Fatal(err)
	}
	var broken []string
	for _, match := range link.FindAllStringSubmatch(inlineCode.ReplaceAllString(text, ""), -1) {
		if target := match[1]; !strings.Contains(target, "://") && !resolves(files, page, target) {
			broken = append(broken, target)
		}
	}
	return broken
}

func TestEveryRelativeLinkResolves(t *testing.T) {
	files := os.DirFS("../../..")
	pages, err := fs.Glob(files, "docs/*.md")
	if err != nil || len(pages) == 0 {
		t.Fatalf("found no pages: %v", err)
	}
	for _, page := range append(pages, "README.md") {
		for _, target := range brokenLinks(t, files, page) {
			t.Errorf("%s links to %s, which does not exist", page, target)
		}
	}
}

func TestBrokenLinksAreFound(t *testing.T) {
	files := fstest.MapFS{
		"README.md": {Data: []byte("# A node's `env.sh`\n## Twice\n## Twice\n```sh\n# comment\n```\n")},
		"docs/page.md": {Data: []byte("# Here\n" +
			"[a](#here) [b](../README.md#a-nodes-envsh) [c](../README.md#twice-1) [d](../docs) [e](https://example.org) `[f](code)`\n" +
			"[g](#gone) ![h](gone.png) [`i`](README.md) [j](../README.md#comment)\n")},
	}
	want := []string{"#gone", "gone.png", "README.md", "../README.md#comment"}
	if got := brokenLinks(t, files, "docs/page.md"); !slices.Equal(got, want) {
		t.Errorf("the broken links are %q, want %q", got, want)
	}
}
