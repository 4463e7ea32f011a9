package e2e

import (
	"slices"
	"strings"
	"testing"

	"gdrstack/pipeline/internal/base/shell"
	"gdrstack/pipeline/internal/repo"
	"gdrstack/pipeline/internal/testkit/testenv"
)

// The guide's commands for nodes are run in ../guide.
func TestTheGuidesCommandsForTheBuildHost(t *testing.T) {
	testenv.NeedFull(t)
	page := repoPath(t, "docs/operating.md")
	s := newSite(t, "")
	s.key = ""
	published := s.path("www")
	local := strings.NewReplacer("/srv/www/demo", published,
		"nvidia-open: {}", `nvidia-open: {source: {path: "open-${driver}"}}`,
		"nvidia-driver: {}", `nvidia-driver: {source: {path: "driver-${driver}"}}`)
	s.write("stack.yaml", local.Replace(testenv.CodeBlocks(t, page, "", "format: 1"))+"providers: {root: bootstrap}\n")
	for _, release := range []string{"580.126.09", "580.178.04"} {
		s.standInModules("open-"+release, release)
		s.standInDriver("driver-"+release, release)
	}

	follow := func(heading string, offered ...string) {
		t.Helper()
		cmd := s.command()
		script := `gdrstack() { ` + shell.Join(cmd.Args...) + ` "$@"; }` + "\n" + local.Replace(testenv.CodeBlocks(t, page, heading, "# On the build host"))
		cmd.Path, cmd.Args = "/bin/bash", []string{"bash", "-exc", script}
		if output, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", heading, err, output)
		}
		listed, err := repo.InDir(published).List(t.Context(), "")
		testenv.Must(t, err)
		var drivers []string
		for _, pkg := range listed {
			if driver, _, _ := strings.Cut(pkg.Version, "+"); pkg.Name == "demo-node" {
				drivers = append(drivers, driver)
			}
		}
		if drivers = slices.Compact(slices.Sorted(slices.Values(drivers))); !slices.Equal(drivers, offered) {
			t.Fatalf("after %q, demo-node is offered with %q, want %q", heading, drivers, offered)
		}
	}
	follow("A first node", "580.126.09")
	follow("A kernel update", "580.126.09")
	follow("A driver update", "580.126.09", "580.178.04")
	follow("A rollback", "580.126.09")
}
