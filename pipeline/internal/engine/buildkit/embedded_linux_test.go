package buildkit_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"gdrstack/pipeline/internal/engine"
	"gdrstack/pipeline/internal/engine/buildkit"
	"gdrstack/pipeline/internal/testkit/enginetest"
	"gdrstack/pipeline/internal/testkit/testenv"
)

const (
	victimState  = "GDRSTACK_TEST_VICTIM_STATE"
	victimMarker = "GDRSTACK_TEST_VICTIM_MARKER"
)

// The setup command fails if a strict umask has reached the container.
var drawOnce = enginetest.Shell("setpriv --reuid 65534 cat /etc/hosts >/dev/null; cat /proc/sys/kernel/random/uuid | tee /drawn")

func embed(t *testing.T, state string) *buildkit.Engine {
	t.Helper()
	opened, err := buildkit.Embed(t.Context(), state, nil)
	testenv.Must(t, err)
	t.Cleanup(func() { testenv.Must(t, opened.Close()) })
	return opened
}

// victim is the process that TestKilledProcess kills.
func victim(t *testing.T) {
	syscall.Umask(0o077)
	run := enginetest.Shell("echo running; sleep 600; : " + os.Getenv(victimMarker))
	run.Secrets = []engine.Secret{{Target: "/secret", Data: []byte("x")}}
	step := engine.Step{Name: "victim", Root: enginetest.Root(t), Setup: []engine.Command{drawOnce}, Run: run}
	t.Fatal(embed(t, os.Getenv(victimState)).Run(t.Context(), step, "", os.Stdout))
}

func TestKilledProcess(t *testing.T) {
	root := enginetest.Root(t)
	testenv.Need(t, "runc")
	if os.Getenv(victimState) != "" {
		victim(t)
	}
	scratch := t.TempDir()
	t.Setenv("TMPDIR", scratch)
	state := filepath.Join(scratch, strings.Repeat("longer than a socket's path ", 5))
	marker := rand.Text()
	process := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestKilledProcess$")
	process.Env = append(os.Environ(), victimState+"="+state, victimMarker+"="+marker)
	output, err := process.StdoutPipe()
	testenv.Must(t, err)
	testenv.Must(t, process.Start())
	var log string
	for buffer := make([]byte, 4096); !strings.Contains(log, "running"); {
		n, err := output.Read(buffer)
		if log += string(buffer[:n]); err != nil {
			t.Fatalf("the first process ended: %s", log)
		}
	}

	ctx, cancel := context.WithCancel(t.Context())
	var notice string
	_, err = buildkit.Embed(ctx, state, func(text string) { notice = text; cancel() })
	if !errors.Is(err, context.Canceled) || !strings.Contains(notice, "waiting for another gdrstack") {
		t.Fatalf("a second process got %v and the notice %q", err, notice)
	}
	if !running(marker) {
		t.Fatal("the container is not running")
	}

	testenv.Must(t, process.Process.Kill())
	_ = process.Wait()
	for deadline := time.Now().Add(time.Minute); running(marker); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the container outlived the process")
		}
	}

	// The guard holds the lock until it is done. The next run may need no engine, so it must leave nothing.
	lock, err := os.Open(filepath.Join(state, "buildkit-v1", "lock"))
	testenv.Must(t, err)
	testenv.Must(t, errors.Join(syscall.Flock(int(lock.Fd()), syscall.LOCK_EX), lock.Close()))
	if mounts, _ := os.ReadFile("/proc/self/mounts"); bytes.Contains(mounts, []byte(scratch)) {
		t.Errorf("the guard left mounts under %s:\n%s", scratch, mounts)
	}

	// An empty archive shows that the root is not read again.
	root.Path = os.DevNull
	var rerun bytes.Buffer
	step := engine.Step{Name: "rerun", Root: root, Setup: []engine.Command{drawOnce}, Run: enginetest.Shell("cat /drawn")}
	testenv.Must(t, embed(t, state).Run(t.Context(), step, "", &rerun))
	if rerun.String()+"running\n" != log {
		t.Errorf("the rerun printed %q, and the first run %q", rerun.String(), log)
	}
	if mounts, _ := os.ReadFile("/proc/self/mounts"); bytes.Contains(mounts, []byte(scratch)) {
		t.Errorf("mounts are left under %s:\n%s", scratch, mounts)
	}
}

func running(marker string) bool {
	commands, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, path := range commands {
		if command, _ := os.ReadFile(path); bytes.Contains(command, []byte(marker)) {
			return true
		}
	}
	return false
}

func TestEmbeddedCommandsReachTheHostOnlyWithNetwork(t *testing.T) {
	subject := enginetest.Embedded(t)
	port := strings.Replace(listen(t, "tcp", "127.0.0.1:0").Addr().String(), ":", "/", 1)
	step := engine.Step{Root: enginetest.Root(t), Run: engine.Command{Args: []string{"bash", "-c", ": </dev/tcp/" + port}}}
	if _, ok := errors.AsType[*engine.ExitError](subject.Run(t.Context(), step, "", nil)); !ok {
		t.Error("a command with no network reached the host")
	}
	step.Run.Network = true
	testenv.Must(t, subject.Run(t.Context(), step, "", nil))
}

// shellRoot holds only sh, so that it is quick to copy.
func shellRoot(t *testing.T) engine.RootArchive {
	t.Helper()
	dir := t.TempDir()
	testenv.Run(t, "tar", "-xf", enginetest.Root(t).Path, "-C", dir, "--wildcards", "./lib*", "./usr/bin/sh", "./usr/bin/dash", "*/ld-linux*", "*/libc.so.6")
	path := filepath.Join(t.TempDir(), "root.tar")
	testenv.Run(t, "tar", "-cf", path, "-C", dir, ".")
	archive, err := os.ReadFile(path)
	testenv.Must(t, err)
	return engine.RootArchive{Path: path, SHA256: fmt.Sprintf("%x", sha256.Sum256(archive))}
}

func TestARootIsSentAgainAfterABrokenTransfer(t *testing.T) {
	root := shellRoot(t)
	testenv.Need(t, "runc")
	archive, err := os.ReadFile(root.Path)
	testenv.Must(t, err)
	subject := embed(t, t.TempDir())
	step := engine.Step{Root: root, Run: enginetest.Shell("true")}

	testenv.Must(t, os.WriteFile(root.Path, archive[:len(archive)/2], 0o644))
	if err := subject.Run(t.Context(), step, "", nil); err == nil || !strings.Contains(err.Error(), "digest mismatch") {
		t.Errorf("half a root gave %v", err)
	}
	testenv.Must(t, os.WriteFile(root.Path, archive, 0o644))

	// One step stalls in sending the root and is cancelled while another waits for it.
	stalled := step
	stalled.Root.Path = filepath.Join(t.TempDir(), "pipe")
	testenv.Must(t, syscall.Mkfifo(stalled.Root.Path, 0o600))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	go func() { _ = subject.Run(ctx, stalled, "", nil) }()
	pipe, err := os.OpenFile(stalled.Root.Path, os.O_WRONLY, 0)
	testenv.Must(t, err)
	defer pipe.Close()
	time.AfterFunc(500*time.Millisecond, cancel)
	testenv.Must(t, subject.Run(t.Context(), step, "", nil))
}

func TestStateOpensAgainInOneProcess(t *testing.T) {
	step := engine.Step{Root: shellRoot(t), Run: enginetest.Shell("true")}
	testenv.Need(t, "runc")
	step.Run.Mounts = []engine.Mount{{Source: step.Root.Path, Target: "/in"}}
	state := t.TempDir()
	for range 2 {
		subject := embed(t, state)
		testenv.Must(t, subject.Run(t.Context(), step, "", nil))
		testenv.Must(t, subject.Close())
	}
}

// The state is on overlayfs, as in a container, where overlayfs cannot be used again.
func TestCopyingSnapshotterKeepsOnlySetupLayers(t *testing.T) {
	root := shellRoot(t)
	testenv.Need(t, "runc")
	dir := t.TempDir()
	for _, name := range []string{"lower", "upper", "work", "state"} {
		testenv.Must(t, os.Mkdir(filepath.Join(dir, name), 0o755))
	}
	state := filepath.Join(dir, "state")
	if err := syscall.Mount("overlay", state, "overlay", 0, fmt.Sprintf("lowerdir=%[1]s/lower,upperdir=%[1]s/upper,workdir=%[1]s/work", dir)); err != nil {
		t.Skipf("needs to mount overlayfs: %v", err)
	}
	t.Cleanup(func() { testenv.Must(t, syscall.Unmount(state, syscall.MNT_DETACH)) })

	subject := embed(t, state)
	run := enginetest.Shell(": >/from-run >/out/from-run\n# \"quoted\", \\ é\t\x01")
	step := engine.Step{Root: root, Setup: []engine.Command{enginetest.Shell(": >/from-setup")}, Run: run, Output: "/out"}
	testenv.Must(t, subject.Run(t.Context(), step, t.TempDir(), nil))
	testenv.Must(t, subject.Close())
	if kept, _ := filepath.Glob(state + "/*/runc-native/snapshots/snapshots/*/from-*"); len(kept) != 1 || filepath.Base(kept[0]) != "from-setup" {
		t.Errorf("the cache holds %q, want only the setup command's file", kept)
	}
}

func BenchmarkSmallStep(b *testing.B) {
	subject := enginetest.Embedded(b)
	step := engine.Step{Root: enginetest.Root(b), Setup: []engine.Command{drawOnce}, Run: enginetest.Shell("touch /out/x"), Output: "/out"}
	testenv.Must(b, subject.Run(b.Context(), step, b.TempDir(), nil))
	for b.Loop() {
		testenv.Must(b, subject.Run(b.Context(), step, b.TempDir(), nil))
	}
}
