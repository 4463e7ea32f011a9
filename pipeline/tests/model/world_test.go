package model

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"gdrstack/pipeline/internal/pkgfmt/sign"
	"gdrstack/pipeline/internal/testkit/repotest"
	"gdrstack/pipeline/internal/testkit/testenv"
	"gdrstack/pipeline/internal/testkit/upgradetest"
)

// A world is an admin's directory with the stack, the repositories that it feeds, and their nodes.
type world struct {
	t       *testing.T
	random  *rand.Rand
	history []string

	dir    string
	source source
	edits  int
	// commits are the states that were published.
	commits []commit

	out, testing, stable *repository
	// killing has the commands that write to one of them killed.
	killing bool

	manager *manager
	// bare is what every fresh node starts as.
	bare *upgradetest.Node
	// contents holds the sha256 of every package that was ever published, by the name of its file.
	contents map[string]string
	// proofs holds, for a package, those with which it was installed and ran.
	proofs map[pkg][]pkg
	// paired holds the releases of the program and the library that were tried together.
	paired map[[2]pkg]bool
}

type commit struct {
	source source
	lock   string
}

func newWorld(t *testing.T, m *manager, random *rand.Rand) *world {
	testenv.NeedRoot(t)
	testenv.Need(t, "runc", "mmdebstrap")
	top := t.TempDir()
	w := &world{t: t, random: random, dir: top + "/site", manager: m, bare: upgradetest.Bare(t, m.name),
		out: &repository{dir: top + "/site/out/repo"}, testing: &repository{dir: top + "/testing"}, stable: &repository{dir: top + "/stable"},
		contents: map[string]string{}, proofs: map[pkg][]pkg{}, paired: map[[2]pkg]bool{}}
	testenv.Must(t, os.CopyFS(w.dir, os.DirFS("../../../testdata/fixture")))
	w.source.write(t, w.dir, m)
	return w
}

func (w *world) lockFile() string { return filepath.Join(w.dir, "stack.lock") }

// note adds a line to the history of the present step.
func (w *world) note(format string, args ...any) {
	w.history = append(w.history, "     "+strings.ReplaceAll(fmt.Sprintf(format, args...), filepath.Dir(w.dir), ".."))
}

func (w *world) command(args ...string) *exec.Cmd {
	self, err := os.Executable()
	testenv.Must(w.t, err)
	cmd := exec.CommandContext(w.t.Context(), cmp.Or(os.Getenv("GDRSTACK_TEST_BINARY"), self),
		append([]string{"--cache", testenv.SharedCache(w.t)}, args...)...)
	cmd.Dir = w.dir
	cmd.Env = append(os.Environ(), asCommand+"=1", "GDRSTACK_ENGINE=embedded", "XDG_CONFIG_HOME="+w.dir+"/../config",
		sign.KeyVariable+"="+repotest.Read(w.t, filepath.Join(repotest.KeyDir(w.t, "main"), sign.PrivateFile)))
	return cmd
}

type result struct {
	code   int
	output string
}

func (r result) String() string { return fmt.Sprintf("exit status %d:\n%s", r.code, r.output) }

func (w *world) run(args ...string) result {
	cmd := w.command(args...)
	output, err := cmd.CombinedOutput()
	if exit := new(exec.ExitError); err != nil && !errors.As(err, &exit) {
		w.t.Fatal(err)
	}
	r := result{cmd.ProcessState.ExitCode(), string(output)}
	w.note("gdrstack %s: exit %d", strings.Join(args, " "), r.code)
	return r
}

func (w *world) must(args ...string) result {
	r := w.run(args...)
	if r.code != 0 {
		w.t.Fatalf("gdrstack %s: %s", strings.Join(args, " "), r)
	}
	return r
}

// kill runs a command, and ends it with SIGKILL a moment after the time has come. It may finish first;
// else its code is -1.
func (w *world) kill(timeHasCome func(printed string) bool, args ...string) result {
	moment := time.Duration(w.random.IntN(4000)) * time.Microsecond
	log, err := os.Create(filepath.Join(w.t.TempDir(), "log"))
	testenv.Must(w.t, err)
	defer log.Close()
	cmd := w.command(args...)
	cmd.Stdout, cmd.Stderr = log, log
	testenv.Must(w.t, cmd.Start())
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	for len(ended) == 0 && !timeHasCome(repotest.Read(w.t, log.Name())) {
		time.Sleep(time.Millisecond)
	}
	time.Sleep(moment)
	_ = cmd.Process.Kill() // It fails if the command has ended.
	<-ended
	w.note("gdrstack %s: %s", strings.Join(args, " "), cmd.ProcessState)
	return result{cmd.ProcessState.ExitCode(), repotest.Read(w.t, log.Name())}
}
