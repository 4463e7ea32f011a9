package e2e

import (
	"os"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"gdrstack/pipeline/internal/testkit/testenv"
)

// countingSite returns the fixture with a libgreet that no compiler cache has seen, and that counts its misses.
func countingSite(t *testing.T) *site {
	s := fixtureSite(t)
	s.edit("specs/components/libgreet.yaml", "    style: make\n", "    style: make\n    env: CCACHE_STATSLOG=/build/stats\n"+
		"    script: echo \"compiler runs $(grep -cx cache_miss /build/stats || true) end\"\n")
	s.write("libgreet/greet.c", s.read("libgreet/greet.c")+"const char unique[] = "+strconv.Quote(s.dir)+";\n")
	return s
}

func (s *site) compilerRuns(job string) int {
	runs, err := strconv.Atoi(regexp.MustCompile(`compiler runs (\d+) end`).FindStringSubmatch(s.read("out/logs/" + job + ".log"))[1])
	testenv.Must(s.t, err)
	return runs
}

// Each kind of reuse is counted, and must give the bytes of a build that reuses nothing.
func TestReuseCompilesOnlyWhatChanged(t *testing.T) {
	s := countingSite(t)
	wantCompiled(t, s.build(), libgreetJob, greeterJob)
	if runs := s.compilerRuns(libgreetJob); runs == 0 {
		t.Fatal("the first build did not run the compiler")
	}

	for _, c := range []struct {
		name     string
		change   func(s *site)
		compiled []string
	}{
		{"the maintainer", func(s *site) { s.edit("stack.yaml", "Test team", "Other team") }, nil},
		{"the split into packages", func(s *site) { s.edit("specs/components/libgreet.yaml", "suffix: devel", "suffix: headers") }, nil},
		{"the signing key", func(s *site) { s.run("keygen", "--out", "key"); s.key = s.path("key/signing.key") }, nil},
		{"the time of a source file", func(s *site) { s.write("greeter/main.c", s.read("greeter/main.c")) }, nil},
		{"git's own files", func(s *site) { s.write("greeter/.git/config", "a login") }, nil},
		{"a patch for the last job", func(s *site) {
			s.write("local.patch", "--- /dev/null\n+++ b/NOTES\n@@ -0,0 +1 @@\n+one\n")
			s.edit("stack.yaml", "source: {path: greeter}", "source: {path: greeter}, patches: local.patch")
		}, []string{greeterJob}},
		{"that patch's content", func(s *site) { s.edit("local.patch", "+one", "+two") }, []string{greeterJob}},
		{"a file that the compiler does not read", func(s *site) { s.write("libgreet/README", "new") }, []string{libgreetJob, greeterJob}},
	} {
		t.Log("changing", c.name)
		c.change(s)
		wantCompiled(t, s.build(), c.compiled...)
	}
	if runs := s.compilerRuns(libgreetJob); runs != 0 {
		t.Errorf("the compiler ran %d times for sources that it had seen", runs)
	}
	s.run("verify", "--reproduce").says("ok   tiny-greeter")
	if _, err := os.Stat(s.path("out/reproduced")); err == nil {
		t.Error("an equal second build was left behind")
	}
}

func TestASecondCUDARunsNoCompiler(t *testing.T) {
	s := countingSite(t)
	s.edit("specs/components/libgreet.yaml", "    seconds: 2\n", "    seconds: 2\n    axes: cuda\n")
	s.edit("stack.yaml", "distro: debian12", "distro: debian12, cuda: [12.2, 12.8]")
	var runs []int
	for _, job := range s.build("--jobs", "2", "--only", "libgreet").Jobs {
		runs = append(runs, s.compilerRuns(job.ID))
	}
	if slices.Sort(runs); !slices.Equal(runs, []int{0, 1}) {
		t.Errorf("the compiler's runs for the two releases are %v, want 0 and 1", runs)
	}
	s.run("verify", "--reproduce", "--only", "libgreet").says("ok   tiny-libgreet-1.0-cuda12.2_", "ok   tiny-libgreet-1.0-cuda12.8_")
}

func TestASecondKernelCompilesOnlyItsHalf(t *testing.T) {
	testenv.NeedFull(t)
	s := kernelSite(t)
	s.write("nvidia-open/unique", s.dir)
	first := jobOf(t, s.build("--only", "nvidia-open"), "nvidia-open", "module")
	// Debian has a cloud kernel beside each ordinary one.
	second := strings.Replace(first.Axes["kernel"], "-"+runtime.GOARCH, "-cloud-"+runtime.GOARCH, 1)
	s.edit("stack.yaml", "kernel: latest", "kernel: [latest, "+second+"]")
	wantCompiled(t, s.build("--only", "nvidia-open"), strings.Replace(first.ID, first.Axes["kernel"], second, 1))
	s.run("verify", "--reproduce", "--only", "nvidia-open").says("ok   site-nvidia-open-module-535.261.03-k" + second)
}

func TestReproduceNamesTheFileThatEmbedsTheTime(t *testing.T) {
	s := fixtureSite(t)
	s.edit("greeter/Makefile", "-g -O2", `-O2 -DWHEN=\"built-$$(date +%s%N)\"`)
	s.write("greeter/main.c", s.read("greeter/main.c")+"const char when[] = WHEN;\n")
	s.build()
	s.run("keygen", "--out", "laptop")
	s.key = s.path("laptop/signing.key")
	s.exits(1, "verify", "--reproduce").says(
		"/opt/tiny/greeter/2.0-libgreet1.0/bin/greeter: in the section .rodata", "built-1",
		"ok   tiny-libgreet-1.0_1.0", "the same but for its signature")
}

// greeter's feature test runs against the finished libgreet, so it must run again when only that changes.
func TestAFeatureIsLookedForAgainWhenAUsedJobIsFinishedDifferently(t *testing.T) {
	s := fixtureSite(t)
	s.build()
	s.edit("specs/components/libgreet.yaml", "    style: make\n",
		"    style: make\n    finish: sed -i 's/hello from/howdy from/' \"$destdir$prefix/lib/libgreet.so.1\"\n")
	s.exits(1, "build").says("the feature greeting was asked for and is missing")
}
