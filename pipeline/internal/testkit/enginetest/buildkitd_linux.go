package enginetest

import (
	"bytes"
	"context"
	"io"
	"net"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"gdrstack/pipeline/internal/testkit/testenv"
)

// Buildkitd says how to start a daemon; the zero value keeps whole logs.
type Buildkitd struct {
	// Flags are added to its command line.
	Flags []string
	// ClipLogs keeps BuildKit's own limits on a step's log.
	ClipLogs bool
}

// StartBuildkitd starts a real buildkitd with an empty cache and returns its
// address, tcp://127.0.0.1:PORT. kill ends it and its containers at once, as
// the loss of a machine would; the test's end does so too.
func StartBuildkitd(t testing.TB) (address string, kill func()) {
	t.Helper()
	return Buildkitd{}.Start(t)
}

// machineScript gives the daemon, which is process 1 of its own namespace, its
// own /proc and its own list of containers.
const machineScript = `mount -t proc proc /proc; mkdir -p /run/runc; mount -t tmpfs runc /run/runc; exec "$@"`

// Start is StartBuildkitd with settings.
func (b Buildkitd) Start(t testing.TB) (address string, kill func()) {
	t.Helper()
	testenv.NeedRoot(t)
	testenv.Need(t, "runc", "go", "mount")
	program := buildBuildkitd(t)
	// Not t.TempDir, whose name may be too long for the socket in it.
	dir, err := os.MkdirTemp("", "buildkitd")
	testenv.Must(t, err)
	t.Cleanup(func() { testenv.Must(t, os.RemoveAll(dir)) })
	testenv.WriteFile(t, dir+"/config.toml", "[cdi]\ndisabled = true\n")
	port := freePort(t)

	ctx, cancel := context.WithCancel(context.Background())
	daemon := exec.CommandContext(ctx, "sh", slices.Concat([]string{
		"-euc", machineScript, "sh", program, "--config", dir + "/config.toml", "--root", dir + "/state",
		"--addr", "tcp://" + port, "--otel-socket-path", dir + "/otel.sock",
		"--containerd-worker=false", "--oci-worker=true", "--oci-worker-net=host",
	}, b.Flags)...)
	daemon.Env = []string{"PATH=" + os.Getenv("PATH"), "TMPDIR=" + dir}
	if !b.ClipLogs {
		daemon.Env = append(daemon.Env, "BUILDKIT_STEP_LOG_MAX_SIZE=-1", "BUILDKIT_STEP_LOG_MAX_SPEED=-1")
	}
	daemon.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWPID, Unshareflags: syscall.CLONE_NEWNS, Pdeathsig: syscall.SIGKILL}
	var output bytes.Buffer
	ready := Watch("running server on " + port)
	daemon.Stderr = io.MultiWriter(&output, ready)
	ended := make(chan struct{})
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
		t.Fatalf("buildkitd ended: %v\n%s", err, &output)
	case <-time.After(2 * time.Minute):
		kill()
		t.Fatalf("buildkitd did not start:\n%s", &output)
	}
	return "tcp://" + port, kill
}

// buildBuildkitd compiles the daemon from the BuildKit that go.mod names.
func buildBuildkitd(t testing.TB) string {
	t.Helper()
	const module = "github.com/moby/buildkit"
	version := strings.TrimSpace(testenv.Run(t, "go", "-C", packageDir, "list", "-m", "-f", "{{.Version}}", module))
	return testenv.Cached(t, "buildkitd-"+version, func(path string) {
		testenv.Run(t, "go", "-C", packageDir, "build", "-ldflags=-s -w", "-o", path, module+"/cmd/buildkitd")
	})
}

func freePort(t testing.TB) string {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	testenv.Must(t, err)
	defer listener.Close()
	return listener.Addr().String()
}
