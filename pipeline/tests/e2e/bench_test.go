package e2e

import "testing"

// The command runs with no network and no engine, on the reference stack's real output.
func BenchmarkNothingChanged(b *testing.B) {
	s := newSite(b, readFile(b, repoPath(b, "testdata/stacks/distro-driver.yaml")))
	s.run("lock")
	s.build("--locked")
	s.engine = "unix://" + s.path("no engine")
	for b.Loop() {
		s.offline("build", "--locked")
	}
	wantCompiled(b, s.report())
}

// The first verify downloads and installs the tools of the checks, so the timed one finds them in the cache.
func BenchmarkVerify(b *testing.B) {
	s := newSite(b, readFile(b, repoPath(b, "specs/stacks/reference.yaml")))
	s.build()
	s.run("verify")
	for b.Loop() {
		s.run("verify").says("ok   the printed lines install demo-node")
	}
}
