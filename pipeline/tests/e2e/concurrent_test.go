package e2e

import (
	"bufio"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"gdrstack/pipeline/internal/engine/connect"
	"gdrstack/pipeline/internal/report"
	"gdrstack/pipeline/internal/testkit/testenv"
)

func TestTwoBuildsOnOneCacheBothFinish(t *testing.T) {
	s := fixtureSite(t)
	// The first is still compiling when the second starts.
	s.edit("specs/components/libgreet.yaml", "    style: make\n", "    style: make\n    prepare: sleep 4\n")
	s.run("lock")

	var builds []*exec.Cmd
	for _, out := range []string{"first", "second"} {
		cmd := s.command("build", "--locked", "--out", out)
		cmd.Stderr = new(strings.Builder)
		testenv.Must(t, cmd.Start())
		builds = append(builds, cmd)
		time.Sleep(2 * time.Second)
	}
	for _, cmd := range builds {
		if err := cmd.Wait(); err != nil {
			t.Fatalf("%v:\n%s", err, cmd.Stderr)
		}
	}
	first, err := report.Read(s.path("first"))
	testenv.Must(t, err)
	second, err := report.Read(s.path("second"))
	testenv.Must(t, err)
	if built := first.Count(report.Built) + second.Count(report.Built); built != 2 || !maps.Equal(sums(first), sums(second)) {
		t.Errorf("%d compiles of 2 jobs gave %v and %v", built, sums(first), sums(second))
	}
}

// Whether two builds deadlock is a matter of timing. This holds the cause: whoever has the engine may need any tree.
func TestABuildThatWaitsForTheEngineHoldsNoTreeAndEndsOnSIGTERM(t *testing.T) {
	s := fixtureSite(t)
	s.run("lock")
	s = s.elsewhere()
	held, err := connect.Open(t.Context(), connect.Options{Addresses: []string{"embedded"}, StateDir: filepath.Join(s.cache, "engine")})
	testenv.Must(t, err)
	defer held.Close()

	cmd := s.command("build", "--locked")
	stderr, err := cmd.StderrPipe()
	testenv.Must(t, err)
	testenv.Must(t, cmd.Start())
	var printed strings.Builder
	for lines := bufio.NewScanner(stderr); lines.Scan(); {
		printed.WriteString(lines.Text() + "\n")
		if strings.HasPrefix(lines.Text(), "waiting for another gdrstack") {
			wantNoTreeLocked(t, s.cache)
			testenv.Must(t, cmd.Process.Signal(syscall.SIGTERM))
		}
	}
	if err := cmd.Wait(); cmd.ProcessState.ExitCode() != 1 || !strings.HasSuffix(printed.String(), "interrupted\n") {
		t.Errorf("the build ended with %v:\n%s", err, &printed)
	}
}

func wantNoTreeLocked(t *testing.T, cacheDir string) {
	t.Helper()
	// The copies of the two source directories have had locks.
	locks, err := filepath.Glob(filepath.Join(cacheDir, "store", "locks", "tree-*"))
	if err != nil || len(locks) == 0 {
		t.Errorf("found no tree's lock in %s: %v", cacheDir, err)
	}
	for _, name := range locks {
		file, err := os.Open(name)
		testenv.Must(t, err)
		if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
			t.Errorf("%s is held: %v", name, err)
		}
		testenv.Must(t, file.Close())
	}
}
