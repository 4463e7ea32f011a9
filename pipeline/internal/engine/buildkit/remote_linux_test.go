package buildkit_test

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"gdrstack/pipeline/internal/engine"
	"gdrstack/pipeline/internal/engine/buildkit"
	"gdrstack/pipeline/internal/testkit/enginetest"
	"gdrstack/pipeline/internal/testkit/testenv"
)

func listen(t *testing.T, network, address string) net.Listener {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), network, address)
	testenv.Must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	return listener
}

func parse(t *testing.T, address string, certificates buildkit.TLS) buildkit.Remote {
	t.Helper()
	remote, err := buildkit.ParseAddress(address, certificates)
	testenv.Must(t, err)
	return remote
}

func dial(t *testing.T, remote buildkit.Remote) *buildkit.Engine {
	t.Helper()
	opened, err := remote.Dial(t.Context())
	testenv.Must(t, err)
	t.Cleanup(func() { testenv.Must(t, opened.Close()) })
	return opened
}

func refuses(t *testing.T, remote buildkit.Remote, text string) {
	t.Helper()
	if _, err := remote.Dial(t.Context()); err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want an error with %q", err, text)
	}
}

// roundTrip sends a file to the engine and takes it back.
func roundTrip(t *testing.T, subject engine.Engine, root engine.RootArchive) {
	t.Helper()
	dir := t.TempDir()
	testenv.WriteFile(t, dir+"/in", t.Name())
	run := enginetest.Shell("cp /in /out/copy")
	run.Mounts = []engine.Mount{{Source: dir + "/in", Target: "/in"}}
	testenv.Must(t, subject.Run(t.Context(), engine.Step{Root: root, Run: run, Output: "/out"}, dir+"/out", nil))
	if got, _ := os.ReadFile(dir + "/out/copy"); string(got) != t.Name() {
		t.Errorf("the copy holds %q", got)
	}
}

// dropsBuildTrees checks that of a step, the daemon keeps only the setup's layer and the caches, where a shell's tree is.
func dropsBuildTrees(t *testing.T, remote buildkit.Remote) {
	id := rand.Text()
	step := engine.Step{Root: enginetest.Root(t), Setup: []engine.Command{enginetest.Shell(": >/setup # " + id)}, Output: "/out"}
	step.Run = enginetest.Shell("touch /tree /out/x /cache/kept # " + id)
	step.Run.Caches = []engine.Cache{{Key: id, Target: "/cache"}}
	first := dial(t, remote)
	testenv.Must(t, errors.Join(first.Run(t.Context(), step, t.TempDir(), nil), first.Close()))

	second := dial(t, remote)
	layers, err := second.Layers(t.Context(), id)
	if err != nil || len(layers) != 2 || !strings.HasPrefix(layers[0], "cached mount /cache") || !strings.Contains(layers[1], ">/setup") {
		t.Errorf("the daemon keeps %q (%v), want the cache and the setup's layer", layers, err)
	}
	step.Run.Args = []string{"test", "-e", "/cache/kept"}
	testenv.Must(t, second.Run(t.Context(), step, t.TempDir(), nil))
}

// install puts a program on PATH that joins its input and output to a port on
// loopback, if its arguments are the expected ones.
func install(t *testing.T, program, arguments, port string) {
	t.Helper()
	testenv.Need(t, "bash")
	dir := t.TempDir()
	script := fmt.Sprintf(`#!/usr/bin/env bash
[ "$*" = %q ] || { echo "no such thing: $*" >&2; exit 1; }
exec 3<>/dev/tcp/%s 2>/dev/null
cat <&3 &
cat >&3
kill $!
`, arguments, strings.Replace(port, ":", "/", 1))
	testenv.Must(t, os.WriteFile(dir+"/"+program, []byte(script), 0o755))
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
}

func join(a, b io.ReadWriteCloser) {
	defer a.Close()
	go func() {
		defer b.Close()
		_, _ = io.Copy(b, a)
	}()
	_, _ = io.Copy(a, b)
}

// A mutedConn drops what is written to it once muted, as a dead network does.
type mutedConn struct {
	net.Conn
	muted *atomic.Bool
}

func (c mutedConn) Write(data []byte) (int, error) {
	if c.muted.Load() {
		return len(data), nil
	}
	return c.Conn.Write(data)
}

func TestConformanceBuildkitd(t *testing.T) {
	root := enginetest.Root(t)
	address, kill := enginetest.StartBuildkitd(t)
	port := strings.TrimPrefix(address, "tcp://")
	direct := dial(t, parse(t, address, buildkit.TLS{}))
	enginetest.Conformance(t, direct)

	t.Run("DockerContainer", func(t *testing.T) {
		install(t, "docker", "exec -i builder buildctl dial-stdio", port)
		roundTrip(t, dial(t, parse(t, "docker-container://builder", buildkit.TLS{})), root)
		refuses(t, parse(t, "docker-container://other", buildkit.TLS{}), "no such thing")
	})
	t.Run("KubePod", func(t *testing.T) {
		install(t, "kubectl", "--context= --namespace=ci exec --container= -i builder-0 -- buildctl dial-stdio", port)
		roundTrip(t, dial(t, parse(t, "kube-pod://builder-0?namespace=ci", buildkit.TLS{})), root)
	})
	t.Run("PodmanContainer", func(t *testing.T) {
		install(t, "podman", "exec -i builder buildctl dial-stdio", port)
		roundTrip(t, dial(t, parse(t, "podman-container://builder", buildkit.TLS{})), root)
	})
	t.Run("BuildTreesAreDropped", func(t *testing.T) { dropsBuildTrees(t, parse(t, address, buildkit.TLS{})) })

	sleep := engine.Step{Root: root, Run: enginetest.Shell("echo started; sleep 600")}
	lose := func(t *testing.T, subject engine.Engine, how func()) {
		t.Helper()
		log := enginetest.Watch("started")
		go func() { <-log.Seen; how() }()
		if err := subject.Run(t.Context(), sleep, "", log); !errors.Is(err, engine.ErrLost) {
			t.Errorf("got %v, want ErrLost", err)
		}
	}
	t.Run("Silent", func(t *testing.T) {
		var muted atomic.Bool
		relay := listen(t, "tcp", "127.0.0.1:0")
		go func() {
			outer, outerErr := relay.Accept()
			inner, innerErr := new(net.Dialer).DialContext(t.Context(), "tcp", port)
			if outerErr == nil && innerErr == nil {
				join(mutedConn{outer, &muted}, inner)
			}
		}()
		subject := dial(t, parse(t, "tcp://"+relay.Addr().String(), buildkit.TLS{}))
		subject.SetHeartbeat(100*time.Millisecond, time.Second)
		lose(t, subject, func() { muted.Store(true) })
	})
	t.Run("Killed", func(t *testing.T) { lose(t, direct, kill) })
}

func TestMutualTLSAndUnixSocket(t *testing.T) {
	root := enginetest.Root(t)
	ours, theirs := certificates(t), certificates(t)
	socket := "unix://" + t.TempDir() + "/s"
	address, _ := enginetest.Buildkitd{ClipLogs: true, Flags: []string{
		"--addr", socket, "--tlscacert", ours.CA, "--tlscert", ours.Cert, "--tlskey", ours.Key,
	}}.Start(t)

	roundTrip(t, dial(t, parse(t, address, ours)), root)
	refuses(t, parse(t, address, buildkit.TLS{}), "cannot use engine")
	refuses(t, parse(t, address, buildkit.TLS{CA: ours.CA, Cert: theirs.Cert, Key: theirs.Key}), "cannot use engine")
	refuses(t, parse(t, address, buildkit.TLS{CA: theirs.CA, Cert: ours.Cert, Key: ours.Key}), "unknown authority")

	var log bytes.Buffer
	step := engine.Step{Root: root, Run: enginetest.Shell("seq 450000; exit 1")}
	if _, ok := errors.AsType[*engine.ExitError](dial(t, parse(t, socket, ours)).Run(t.Context(), step, "", &log)); !ok {
		t.Error("a failed command gave no ExitError")
	}
	if !strings.Contains(log.String(), "BUILDKIT_STEP_LOG_MAX_SIZE=-1") || !strings.HasSuffix(log.String(), "\n450000\n") {
		t.Errorf("a clipped log of %d bytes lacks its end, or advice", log.Len())
	}
}
