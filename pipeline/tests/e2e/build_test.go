package e2e

import (
	"bufio"
	"encoding/json"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"gdrstack/pipeline"
	"gdrstack/pipeline/internal/report"
	"gdrstack/pipeline/internal/testkit/testenv"
)

const (
	fixtureTarget = "-debian12-" + runtime.GOARCH
	libgreetJob   = "libgreet-1.0" + fixtureTarget
	greeterJob    = "greeter-2.0-libgreet1.0" + fixtureTarget
)

// wantCompiled fails unless exactly these jobs were compiled.
func wantCompiled(t testing.TB, r *report.Report, ids ...string) {
	t.Helper()
	slices.Sort(ids)
	if got := withStatus(r, report.Built); !slices.Equal(got, ids) {
		t.Fatalf("compiled %q, want %q", got, ids)
	}
}

func TestFixtureFromSourceToInstalledPackages(t *testing.T) {
	s := fixtureSite(t)
	s.run("build").says("tiny-debian12.sources", "tiny-debian12.repo", "tiny-userspace")
	first := s.report()
	wantCompiled(t, first, libgreetJob, greeterJob)
	s.run("repo", "check", "--repo", "out/repo")
	if log := s.read("out/logs/" + libgreetJob + ".log"); !strings.Contains(log, "greet.c") {
		t.Errorf("the log lacks the compile:\n%s", log)
	}
	testenv.Must(t, filepath.WalkDir(s.path("out"), func(path string, entry fs.DirEntry, err error) error {
		if data, _ := os.ReadFile(path); strings.Contains(string(data), "PRIVATE KEY") {
			t.Errorf("%s holds a private key", path)
		}
		return err
	}))

	var verified struct {
		Results []struct {
			Node, Check string
			Passed      bool
		}
	}
	testenv.Must(t, json.Unmarshal([]byte(s.run("verify", "--json").stdout), &verified))
	var passed []string
	for _, result := range verified.Results {
		if result.Passed {
			passed = append(passed, result.Node[len(result.Node)-3:]+": "+result.Check)
		}
	}
	for _, format := range []string{"deb", "rpm"} {
		for _, check := range []string{"it greets, after module load", "it greets, after env.sh", "removal leaves nothing"} {
			if !slices.Contains(passed, format+": "+check) {
				t.Errorf("verify did not pass %q with %s: %q", check, format, passed)
			}
		}
	}

	t.Run("a second run compiles nothing and starts no engine", func(t *testing.T) {
		second := s.in(t).build("--offline")
		wantCompiled(t, second)
		if second.Engine != nil || !maps.Equal(sums(first), sums(second)) {
			t.Errorf("engine %v; packages %v, then %v", second.Engine, sums(first), sums(second))
		}
	})
	t.Run("only keeps the other jobs' packages", func(t *testing.T) {
		if got := sums(s.in(t).build("--only", "libgreet")); !maps.Equal(got, sums(first)) {
			t.Errorf("packages %v, want %v", got, sums(first))
		}
	})
	t.Run("the Go API builds the same", func(t *testing.T) {
		stack, err := pipeline.Load(s.path("stack.yaml"))
		testenv.Must(t, err)
		results, err := stack.Build(t.Context(), pipeline.BuildOptions{Out: s.path("api"), Cache: s.cache, KeyFile: s.key, Engines: []string{s.engine}})
		testenv.Must(t, err)
		for _, path := range slices.Concat(results[0].Packages, results[1].Packages) {
			if s.read("api/"+path) != s.read("out/"+path) {
				t.Errorf("%s differs", path)
			}
		}
		if results[1].Job != greeterJob || results[1].Status != "cached" || len(results[1].Packages) == 0 {
			t.Errorf("results: %+v", results)
		}
	})
	t.Run("verify fails with a check, and with another key", func(t *testing.T) {
		s := s.in(t)
		s.edit("stack.yaml", "[deb, rpm]", "deb")
		s.edit("specs/components/greeter.yaml", "^hello from", "^goodbye from")
		s.exits(1, "verify").says("FAIL", "it greets", "hello from 1.0")

		s.edit("stack.yaml", "formats: deb", "formats: [deb, rpm]")
		s.run("keygen", "--out", "other")
		s.write("out/repo/signing.pub", s.read("other/signing.pub"))
		if out := s.exits(1, "verify").says("NO_PUBKEY", "repomd.xml GPG signature").stdout; strings.Contains(out, " ok ") {
			t.Errorf("something passed:\n%s", out)
		}
	})
}

func TestFailureStopsOnlyItsDependants(t *testing.T) {
	s := fixtureSite(t)
	s.copyIn("fixture/libgreet", "broken")
	s.edit("broken/greet.c", `"hello from "`, "no_such_name")
	s.edit("stack.yaml", `libgreet: {version: "1.0", source: {path: libgreet}}`,
		`libgreet: [{version: "1.0", source: {path: libgreet}}, {version: "1.1", source: {path: broken}}]`)
	out := s.exits(1, "build").says("libgreet-1.1"+fixtureTarget+": FAILED", "error: 'no_such_name' undeclared")
	if strings.Contains(out.stderr, "make: ***") {
		t.Errorf("make's last lines are shown:\n%s", out.stderr)
	}
	r := s.report()
	wantCompiled(t, r, libgreetJob, greeterJob)
	if got, want := withStatus(r, report.Skipped), []string{"greeter-2.0-libgreet1.1" + fixtureTarget}; !slices.Equal(got, want) {
		t.Errorf("skipped %q, want %q", got, want)
	}
	// A meta package that needs the failed job would not install.
	if listed := s.run("repo", "list", "--repo", "out/repo").says("tiny-greeter-2.0-libgreet1.0").stdout; strings.Contains(listed, "tiny-userspace") {
		t.Errorf("the repository has:\n%s", listed)
	}
}

func TestInspectionFailsTheJob(t *testing.T) {
	const recipe, licenses = "specs/components/libgreet.yaml", "    license_files: LICENSE\n"
	for _, c := range []struct{ name, addition, want string }{
		{"a stub directory in a run path", "    env: LDFLAGS=-Wl,-rpath,/usr/local/cuda/lib64/stubs\n", "/usr/local/cuda/lib64/stubs"},
		{"a build directory in a run path", "    env: LDFLAGS=-Wl,-rpath,/build/src/.libs\n", "/build/src/.libs"},
		{"a file in no package", "    script: touch \"$destdir$prefix/stray\"\n", "stray"},
		{"a forbidden library", "    env: LDFLAGS=-Wl,--no-as-needed -lm\n    must_not_need: {files: lib/*.so.1, libraries: libm.so*}\n", "libm.so.6"},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := fixtureSite(t)
			s.edit(recipe, licenses, licenses+c.addition)
			s.exits(1, "build").says("inspection failed", c.want)
			if packages := s.report().Packages(); len(packages) > 0 {
				t.Errorf("it shipped %v", packages)
			}
		})
	}
}

func TestCompileHasNoNetwork(t *testing.T) {
	s := fixtureSite(t)
	s.edit("specs/components/libgreet.yaml", "    style: make\n", "    style: make\n    prepare: echo interfaces $(tail -n +3 /proc/net/dev | cut -d':' -f1 | sort) end\n")
	s.build("--only", "libgreet")
	if log := s.read("out/logs/" + libgreetJob + ".log"); !strings.Contains(log, "interfaces lo end") {
		t.Errorf("the compile saw more than loopback:\n%s", log)
	}
}

const stall = "    prepare: [\"echo '==> stalled'\", sleep 600]\n"

// interrupt starts a build, and signals it once a job has reached stall.
func (s *site) interrupt(signal syscall.Signal, job string, args ...string) {
	s.t.Helper()
	cmd := s.command(append([]string{"build"}, args...)...)
	stderr, err := cmd.StderrPipe()
	testenv.Must(s.t, err)
	testenv.Must(s.t, cmd.Start())
	var printed strings.Builder
	for lines := bufio.NewScanner(stderr); lines.Scan(); {
		if printed.WriteString(lines.Text() + "\n"); lines.Text() == job+": stalled" {
			testenv.Must(s.t, cmd.Process.Signal(signal))
		}
	}
	if err := cmd.Wait(); err == nil || !strings.Contains(printed.String(), "stalled") || signal == syscall.SIGINT && cmd.ProcessState.ExitCode() != 1 {
		s.t.Fatalf("the build ended with %v:\n%s", err, &printed)
	}
}

func TestRerunAfterInterruptKeepsFinishedJobs(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGKILL} {
		t.Run(signal.String(), func(t *testing.T) {
			s := fixtureSite(t)
			const recipe = "specs/components/greeter.yaml"
			s.edit(recipe, "    style: make\n", "    style: make\n"+stall)
			s.interrupt(signal, greeterJob)
			s.edit(recipe, stall, "")
			wantCompiled(t, s.build(), greeterJob)
		})
	}
}

func TestAnInterruptedPartialBuildKeepsTheOtherJobs(t *testing.T) {
	s := fixtureSite(t)
	whole := sums(s.build())
	const recipe = "specs/components/libgreet.yaml"
	s.edit(recipe, "    style: make\n", "    style: make\n"+stall)
	s.interrupt(syscall.SIGINT, libgreetJob, "--only", "libgreet")
	s.edit(recipe, stall, "")
	if got := sums(s.build("--only", "libgreet")); !maps.Equal(got, whole) {
		t.Errorf("packages %v, want %v", got, whole)
	}
}

func TestUsersTextStaysText(t *testing.T) {
	const hostile = `a b'c"$(touch /out/root/escaped)` + "`id`;&"
	s := fixtureSite(t)
	s.edit("specs/components/libgreet.yaml", "jobs:\n", "options: {word: plain}\njobs:\n")
	s.edit("specs/components/libgreet.yaml", "    style: make\n",
		"    style: make\n    env: WORD=${opt_word}\n    prepare: printf 'env [%s] value [%s]\\n' \"$WORD\" \"$opt_word\"\n")
	quoted, err := json.Marshal(hostile)
	testenv.Must(t, err)
	s.edit("stack.yaml", `source: {path: libgreet}}`, `source: {path: libgreet}, options: {word: `+string(quoted)+`}}`)
	s.build("--only", "libgreet")
	if log := s.read("out/logs/" + libgreetJob + ".log"); !strings.Contains(log, "env ["+hostile+"] value ["+hostile+"]") {
		t.Errorf("the text was changed:\n%s", log)
	}
}

func TestBuildLeavesANewerReportAlone(t *testing.T) {
	s := fixtureSite(t)
	const newer = `{"format": 2, "jobs": "of another shape"}`
	s.write("out/report.json", newer)
	s.exits(2, "build").says("this report has format 2", "upgrade gdrstack")
	if entries, err := os.ReadDir(s.path("out")); err != nil || len(entries) != 1 || s.read("out/report.json") != newer {
		t.Errorf("the output was written to: %v, %v", entries, err)
	}

	s.write("out/report.json", `{"format": 1, "jo`)
	s.run("build").says("warning: out/report.json", "a new report takes its place")
	if jobs := s.report().Jobs; len(jobs) != 2 {
		t.Errorf("the new report has the jobs %v", jobs)
	}
}

func TestVerifyPassesALibraryThatNeedsNoOther(t *testing.T) {
	s := fixtureSite(t)
	s.edit("stack.yaml", "[deb, rpm]", "deb")
	s.build("--only", "libgreet")
	s.run("verify", "--only", "libgreet").says("ok   every library resolves")
}
