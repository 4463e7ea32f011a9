package enginetest

import (
	"net"
	"os"
	"slices"
	"strings"
	"testing"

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

// buildkitdScript gives the daemon its own list of containers.
const buildkitdScript = `mkdir -p /run/runc; mount -t tmpfs runc /run/runc`

// Start is StartBuildkitd with settings.
func (b Buildkitd) Start(t testing.TB) (address string, kill func()) {
	t.Helper()
	testenv.NeedRoot(t)
	// Compiling the daemon takes a minute.
	testenv.NeedFull(t)
	testenv.Need(t, "runc", "go", "mount")
	program := buildBuildkitd(t)
	dir := daemonDir(t)
	testenv.WriteFile(t, dir+"/config.toml", "[cdi]\ndisabled = true\n")
	port := FreeAddress(t)

	kill = startDaemon(t, buildkitdScript, daemonEnv(dir, os.Getenv("PATH"), b.ClipLogs), "running server on "+port, slices.Concat([]string{
		program, "--config", dir + "/config.toml", "--root", dir + "/state",
		"--addr", "tcp://" + port, "--otel-socket-path", dir + "/otel.sock",
		"--containerd-worker=false", "--oci-worker=true", "--oci-worker-net=host",
	}, b.Flags))
	return "tcp://" + port, kill
}

// buildBuildkitd compiles the daemon from the BuildKit that go.mod names.
func buildBuildkitd(t testing.TB) string {
	t.Helper()
	const module = "github.com/moby/buildkit"
	version := strings.TrimSpace(testenv.Run(t, "go", "-C", packageDir, "list", "-m", "-f", "{{.Version}}", module))
	return testenv.Cached(t, "buildkitd-"+version, func(path string) {
		// The cloud SDKs, which no test calls, are half of what gdrstack does not share with it. Unoptimised, they compile twice as fast.
		const quickly = "...=-N -l -dwarf=false"
		testenv.Run(t, "go", "-C", packageDir, "build", "-gcflags=github.com/aws/"+quickly, "-gcflags=github.com/Azure"+quickly,
			"-ldflags=-s -w", "-o", path, module+"/cmd/buildkitd")
	})
}

// FreeAddress returns a port on loopback, as HOST:PORT, on which nothing listens.
func FreeAddress(t testing.TB) string {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	testenv.Must(t, err)
	defer listener.Close()
	return listener.Addr().String()
}
