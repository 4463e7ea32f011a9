//go:build linux

package e2e

import (
	"bytes"
	"crypto/rand"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"gdrstack/pipeline/internal/report"
	"gdrstack/pipeline/internal/testkit/daggertest"
	"gdrstack/pipeline/internal/testkit/enginetest"
	"gdrstack/pipeline/internal/testkit/testenv"
)

func TestEveryEngineGivesTheSameBytes(t *testing.T) {
	s := fixtureSite(t)
	s.run("lock")
	inputs := t.TempDir()
	s.run("cache", "export", inputs)
	s.engine = "embedded"
	first := s.build("--locked")
	wantCompiled(t, first, libgreetJob, greeterJob)

	same := func(t *testing.T, engine string, env ...string) {
		other := s.in(t).elsewhere()
		other.engine, other.env = engine, append(other.env, env...)
		r := other.build("--locked", "--offline", "--cache-from", inputs)
		wantCompiled(t, r, libgreetJob, greeterJob)
		if !strings.Contains(strings.ToLower(r.Engine.Name), engine) {
			t.Errorf("%s built it, and not %s", r.Engine.Name, engine)
		}
		if got := sums(r); len(got) == 0 || !maps.Equal(got, sums(first)) {
			t.Errorf("packages %v, want %v", got, sums(first))
		}
		t.Logf("%d packages from %s equal those from %s", len(r.Packages()), r.Engine.Name, first.Engine.Name)
	}
	t.Run("buildkitd", func(t *testing.T) {
		address, _ := enginetest.StartBuildkitd(t)
		same(t, address)
	})
	t.Run("the Dagger client", func(t *testing.T) { same(t, "dagger", daggertest.Start(t)...) })
}

// waitingAt returns the root directory of each container in which a process has a gate's name in its arguments.
func waitingAt(gate string) (roots map[string]string) {
	roots = map[string]string{}
	processes, _ := filepath.Glob("/proc/[0-9]*")
	for _, process := range processes {
		if arguments, _ := os.ReadFile(process + "/cmdline"); bytes.Contains(arguments, []byte(gate)) {
			if container, err := os.Readlink(process + "/ns/mnt"); err == nil {
				roots[container] = process + "/root"
			}
		}
	}
	return roots
}

func TestMatrixOutlivesOneOfTwoDaemons(t *testing.T) {
	testenv.NeedFull(t)
	s := fixtureSite(t)
	s.edit("stack.yaml", `version: "1.0"`, `version: ["1.0", "1.1"]`)
	// Each libgreet stops between compiling and linking, until the test lets it go on.
	gate := "gate-" + rand.Text()
	s.edit("libgreet/Makefile", "\t$(CC) -shared", "\tuntil [ -e /tmp/"+gate+" ]; do sleep 0.2; done\n\t$(CC) -shared")
	s.run("lock")

	doomed, kill := enginetest.StartBuildkitd(t)
	survivor, _ := enginetest.StartBuildkitd(t)
	var output bytes.Buffer
	build := s.command("build", "--locked", "--jobs", "2", "--engine", doomed, "--engine", survivor)
	build.Stdout, build.Stderr = &output, &output
	testenv.Must(t, build.Start())
	ended := make(chan error, 1)
	go func() { ended <- build.Wait() }()

	for killed, running := false, true; running; {
		select {
		case err := <-ended:
			if running = false; err != nil || !killed {
				t.Fatalf("the build ended with %v; a daemon was killed: %t\n%s", err, killed, &output)
			}
		case <-time.After(200 * time.Millisecond):
			if waiting := waitingAt(gate); killed {
				for _, root := range waiting {
					_ = os.WriteFile(root+"/tmp/"+gate, nil, 0o644) // the process may be gone
				}
			} else if killed = len(waiting) == 2; killed {
				kill()
			}
		}
	}

	r := s.report()
	if r.Count(report.Built) != 4 || !strings.Contains(output.String(), doomed+" was lost") {
		t.Errorf("%d jobs were built:\n%s", r.Count(report.Built), &output)
	}
	// Two were compiling at the kill, so if just one started again, each daemon had one.
	var moved []string
	for _, job := range r.Jobs {
		if strings.Contains(s.read("out/"+job.Log), "this step starts again") {
			moved = append(moved, job.ID)
		}
	}
	if len(moved) != 1 {
		t.Errorf("these jobs moved: %q; want one", moved)
	}
	s.run("repo", "check", "--repo", "out/repo")
}
