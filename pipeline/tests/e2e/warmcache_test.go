package e2e

import (
	"maps"
	"net/http"
	"strings"
	"syscall"
	"testing"

	"gdrstack/pipeline/internal/report"
	"gdrstack/pipeline/internal/testkit/fixture"
	"gdrstack/pipeline/internal/testkit/testenv"
)

func TestAFreshRunnerWithAnImportedCacheCompilesNothing(t *testing.T) {
	s := fixtureSite(t)
	s.run("lock")
	for name, place := range map[string]string{"directory": t.TempDir(), "registry": "oci://" + fixture.GitLabRegistry(t) + "/site/cache:main"} {
		t.Run(name, func(t *testing.T) {
			// On CI's first run there is nothing to import.
			first := s.in(t).build("--locked", "--cache-from", place, "--cache-to", place)
			// The second runner exports what it imported, and the third must be as warm.
			for range 2 {
				runner := s.in(t).elsewhere()
				runner.engine = "unix://" + runner.path("no engine")
				r := runner.build("--locked", "--cache-from", place, "--cache-to", place)
				if r.Count(report.Cached) != 2 || r.Engine != nil || !maps.Equal(sums(r), sums(first)) {
					t.Fatalf("jobs %+v, engine %v; want the packages %v", r.Jobs, r.Engine, sums(first))
				}
			}
		})
	}

	t.Run("a registry that refuses", func(t *testing.T) {
		s := s.in(t)
		refusing := fixture.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) }))
		place := strings.Replace(refusing, "http", "oci", 1) + "/site/cache:main"
		s.run("build", "--locked", "--cache-from", place, "--cache-from", t.TempDir(), "--cache-to", place).
			says("warning: cannot import "+place, "holds no cache yet", "warning: cannot export the cache to "+place, "403", "0 failed")
		s.exits(1, "cache", "import", place).says("403")
		s.exits(1, "cache", "export", place).says("403")
		s.exits(2, "build", "--cache-from", "oci://cache").says("needs a host")
	})
}

// The cache holds results and not inputs, so this runner makes the locked root again.
func TestAWarmRunnerCompilesOnlyWhatIsNew(t *testing.T) {
	testenv.NeedFull(t)
	s := fixtureSite(t)
	s.run("lock")
	place := t.TempDir()
	s.build("--locked", "--cache-to", place)
	s.write("greeter/README", "new")
	s.run("lock")
	wantCompiled(t, s.elsewhere().build("--locked", "--cache-from", place), greeterJob)
}

func TestABuildWarnsOfLittleDiskSpaceBeforeItCompiles(t *testing.T) {
	testenv.NeedFull(t)
	s := fixtureSite(t)
	small := t.TempDir()
	testenv.Run(t, "mount", "-t", "tmpfs", "-o", "size=64m", "tmpfs", small)
	t.Cleanup(func() { testenv.Must(t, syscall.Unmount(small, 0)) })
	warning := "MiB is free in " + small
	if first := s.run("build", "--out", small); strings.Count(first.stderr, warning) != 1 {
		t.Errorf("two compiles must give one warning:\n%s", first)
	}
	if again := s.run("build", "--out", small); strings.Contains(again.stderr, warning) {
		t.Errorf("a build that compiles nothing warns:\n%s", again)
	}
}
