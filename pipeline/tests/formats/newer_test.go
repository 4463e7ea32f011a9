package formats

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"

	"gdrstack/pipeline/internal/testkit/testenv"
)

func TestANewerFormatIsRefusedAndLeftAlone(t *testing.T) {
	add := []string{"repo", "add", "--repo", "../published", "--distro", "debian12", "../packages/hello-3.0.deb"}
	for _, test := range []struct {
		// format is how the file spells its format, with 1 as the number.
		file, format string
		commands     [][]string
	}{
		{"site/stack.yaml", "format: 1", [][]string{{"plan"}}},
		{"site/specs/components/greeter.yaml", "format: 1", [][]string{{"plan"}}},
		{"site/stack.lock", "format: 1", [][]string{{"lock"}, {"build", "--offline"}}},
		{"config/gdrstack/settings.yaml", "format: 1", [][]string{{"build", "--offline"}}},
		{"cache/format", "1", [][]string{{"cache"}, {"cache", "prune", "--all"}, {"lock"}}},
		{"results/gdrstack-cache.json", `"format":1`, [][]string{{"cache", "import", "../results"}}},
		{"published/catalog.json", `"format":1`, [][]string{
			{"repo", "list", "--repo", "../published"}, {"repo", "check", "--repo", "../published"}, add, {"repo", "publish", "../published"},
		}},
		{"site/out/report.json", `"format": 1`, [][]string{{"verify"}, {"verify", "--reproduce"}, {"image"}, {"repo", "publish"}}},
	} {
		t.Run(test.file, func(t *testing.T) {
			w := newWorkspace(t)
			w.cache = w.path("cache")
			if strings.HasPrefix(test.file, "config/") {
				w.useSettings()
			}
			w.edit(test.file, test.format, strings.Replace(test.format, "1", "99", 1))
			newer := w.read(test.file)
			for _, args := range test.commands {
				wantText(t, w.exits(2, args...).stderr, "format 99", "fix: ")
			}
			if w.read(test.file) != newer {
				t.Error("the file was changed")
			}
		})
	}
}

func TestANewerBundleIsRefused(t *testing.T) {
	w := newWorkspace(t)
	// The last member, with the tar's end, is 2 KiB that hold the sha256 of all before them.
	old := w.read("results.tar")
	body, trailer := old[:len(old)-2048], old[len(old)-2048:]
	newer := strings.Replace(body, `{"format":1,`, `{"format":9,`, 1)
	sum := func(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }
	testenv.WriteFile(t, w.path("results.tar"), newer+strings.Replace(trailer, sum(body), sum(newer), 1))
	wantText(t, w.exits(2, "cache", "import", "../results.tar").stderr, "format 9", "fix: ")
}

func TestABuildGoesOnWithoutANewerExport(t *testing.T) {
	w := newWorkspace(t)
	w.cache = w.path("cache")
	w.edit("results/gdrstack-cache.json", `"format":1`, `"format":99`)
	newer := w.read("results/gdrstack-cache.json")
	warnings := w.run("build", "--offline", "--only", "libgreet", "--out", w.path("new-out"), "--cache-from", "../results", "--cache-to", "../results").stderr
	wantText(t, warnings, "warning: cannot import", "warning: cannot export", "format 99", "fix: ")
	if w.read("results/gdrstack-cache.json") != newer {
		t.Error("the file was changed")
	}
}
