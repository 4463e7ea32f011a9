package e2e

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"gdrstack/pipeline/internal/report"
	"gdrstack/pipeline/internal/testkit/testenv"
)

var (
	documentedFile     = regexp.MustCompile("(?s), in `([^`]+)`:\n\n```\\w+\n(.*?)```")
	documentedCommands = regexp.MustCompile("(?s)```sh\n(.*?)```")
)

func TestAddAComponentAsThePageSays(t *testing.T) {
	testenv.NeedFull(t)
	page, err := os.ReadFile(repoPath(t, "docs", "recipes.md"))
	testenv.Must(t, err)
	_, section, _ := strings.Cut(string(page), "\n## Add a component\n")
	section, _, _ = strings.Cut(section, "\n## ")

	s := newSite(t, "")
	for _, file := range documentedFile.FindAllStringSubmatch(section, -1) {
		s.write(file[1], file[2])
	}
	var last result
	for _, block := range documentedCommands.FindAllStringSubmatch(section, -1) {
		for line := range strings.Lines(block[1]) {
			last = s.run(strings.Fields(strings.TrimPrefix(line, "gdrstack "))...)
		}
	}
	deb := s.debPath(s.report(), "site-hca-count", "-1.0")
	last.says("it runs")
	debShows(t, deb, "--field", "libibverbs1")
	debShows(t, deb, "--contents", "/bin/hca-count", "/env.sh", "/modulefiles/site/hca-count/1.0")

	t.Run("a changed patch rebuilds it", func(t *testing.T) {
		s := s.in(t)
		s.edit("stack.yaml", "hca-count: 1.0", "hca-count: {version: 1.0, patches: {when: distro == debian12, then: note.patch}}")
		for _, c := range []struct {
			note string
			want report.Status
		}{{"one", report.Built}, {"one", report.Cached}, {"two", report.Built}} {
			s.write("note.patch", "--- /dev/null\n+++ b/note\n@@ -0,0 +1 @@\n+"+s.dir+c.note+"\n")
			r := s.build()
			if !slices.Equal(withStatus(r, c.want), []string{r.Jobs[0].ID}) {
				t.Fatalf("with the patch %q the job is %s, want %s", c.note, r.Jobs[0].Status, c.want)
			}
		}
	})
}
