package enginetest

import (
	"bytes"
	"context"
	"io"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"testing"
	"time"

	"gdrstack/pipeline/internal/testkit/testenv"
)

// daemonDir is not t.TempDir, whose name may be too long for a socket in it.
func daemonDir(t testing.TB) string {
	t.Helper()
	dir, err := os.MkdirTemp("", "daemon")
	testenv.Must(t, err)
	t.Cleanup(func() { testenv.Must(t, os.RemoveAll(dir)) })
	return dir
}

func daemonEnv(dir, path string, clipLogs bool) []string {
	env := []string{"PATH=" + path, "TMPDIR=" + dir}
	if !clipLogs {
		env = append(env, "BUILDKIT_STEP_LOG_MAX_SIZE=-1", "BUILDKIT_STEP_LOG_MAX_SPEED=-1")
	}
	return env
}

// startDaemon runs a script and then a daemon, as process 1 with mounts of its own, and waits until it logs readyText.
// kill ends it and all that it has started.
func startDaemon(t testing.TB, script string, env []string, readyText string, args []string) (kill func()) {
	t.Helper()
	ctx, cancel := context.WithCancel(context.Background())
	daemon := exec.CommandContext(ctx, "sh", append([]string{"-euc", "mount -t proc proc /proc; " + script + `; exec "$@"`, "sh"}, args...)...)
	daemon.Env = env
	daemon.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWPID, Unshareflags: syscall.CLONE_NEWNS, Pdeathsig: syscall.SIGKILL}
	var output bytes.Buffer
	ready := Watch(readyText)
	daemon.Stderr = io.MultiWriter(&output, ready)
	ended := make(chan struct{})
	var err error
	go func() {
		// Pdeathsig follows the thread that started the process.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err = daemon.Run()
		close(ended)
	}()
	kill = func() { cancel(); <-ended }
	t.Cleanup(kill)

	select {
	case <-ready.Seen:
	case <-ended:
		t.Fatalf("%s ended: %v\n%s", args[0], err, &output)
	case <-time.After(2 * time.Minute):
		kill()
		t.Fatalf("%s did not start:\n%s", args[0], &output)
	}
	return kill
}
