package e2e

import (
	"maps"
	"testing"

	"gdrstack/pipeline/internal/report"
	"gdrstack/pipeline/internal/testkit/fixture"
	"gdrstack/pipeline/internal/testkit/testenv"
)

func TestAFreshRunnerWithAnImportedCacheCompilesNothing(t *testing.T) {
	s := fixtureSite(t)
	s.run("lock")
	for name, place := range map[string]string{"directory": t.TempDir(), "registry": "oci://" + fixture.Registry(t) + "/site/cache:main"} {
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
