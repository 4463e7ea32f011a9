package buildkit_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"gdrstack/pipeline/internal/engine"
	"gdrstack/pipeline/internal/engine/buildkit"
	"gdrstack/pipeline/internal/testkit/enginetest"
	"gdrstack/pipeline/internal/testkit/testenv"
)

func TestConformanceDocker(t *testing.T) {
	host := enginetest.Dockerd{Release: enginetest.Docker26}.Start(t)
	remote := buildkit.Docker(host, func(text string) { t.Error(text) })
	subject := dial(t, remote)
	if info := subject.Info(); !info.Local || info.Cores != 0 {
		t.Errorf("a daemon on this machine is described as %+v", info)
	}
	enginetest.Conformance(t, subject)
	t.Run("BuildTreesAreDropped", func(t *testing.T) { dropsBuildTrees(t, remote) })
}

// The daemon has another host name, as in a VM, and refuses the host's network.
func TestDockerThroughAContext(t *testing.T) {
	const config = `{"builder": {"entitlements": {"network-host": false}}}`
	host := enginetest.Dockerd{Release: enginetest.Docker26, Config: config, Hostname: "small-vm"}.Start(t)
	t.Setenv("PATH", enginetest.Docker26.Programs(t)+":"+os.Getenv("PATH"))
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	t.Setenv("DOCKER_HOST", "")
	testenv.Run(t, "docker", "context", "create", "test", "--docker", "host="+host)
	t.Setenv("DOCKER_CONTEXT", "test")

	subject := dial(t, buildkit.Docker("", nil))
	if info := subject.Info(); info.Local || info.Cores != runtime.NumCPU() || info.MemoryMB < 512 {
		t.Errorf("the daemon is described as %+v", info)
	}
	roundTrip(t, subject, enginetest.Root(t))

	// The step falls back on the bridge, which this daemon lacks.
	online := enginetest.Shell(": a long script")
	online.Network = true
	err := subject.Run(t.Context(), engine.Step{Root: enginetest.Root(t), Run: online}, "", nil)
	if err == nil || !strings.Contains(err.Error(), "network bridge not found") || strings.Contains(err.Error(), "long script") {
		t.Errorf("got %v, want the cause without the script", err)
	}
}

func TestAnOldDockerWarnsAndReportsExitCodes(t *testing.T) {
	var notice string
	subject := dial(t, buildkit.Docker(enginetest.Dockerd{Release: enginetest.Docker20}.Start(t), func(text string) { notice = text }))
	if !strings.Contains(notice, "warning: Docker 20.10.") {
		t.Errorf("the notice is %q", notice)
	}
	err := subject.Run(t.Context(), engine.Step{Root: enginetest.Root(t), Run: enginetest.Shell("exit 3")}, "", nil)
	if exit, ok := errors.AsType[*engine.ExitError](err); !ok || exit.Code != 3 {
		t.Errorf("got %v, want exit status 3", err)
	}
}

func TestAnOrdinaryUserGetsTheSameModesFromDocker(t *testing.T) {
	if os.Getenv(asUser) != "" {
		root := engine.RootArchive{Path: userRoot, SHA256: os.Getenv("ROOT_SHA256")}
		run := enginetest.Shell("cd /out; mkdir closed; echo x >closed/tool; chmod 4555 closed/tool; chmod 555 closed")
		testenv.Must(t, dial(t, buildkit.Docker("unix://socket", nil)).Run(t.Context(), engine.Step{Root: root, Run: run, Output: "/out"}, "out", nil))
		return
	}
	socket := strings.TrimPrefix(enginetest.Dockerd{Release: enginetest.Docker26}.Start(t), "unix://")
	user := accountWithRoot(t)
	testenv.Must(t, os.Link(socket, filepath.Join(user.Home, "socket")))
	user.Give(t, filepath.Join(user.Home, "socket"))
	t.Setenv("ROOT_SHA256", enginetest.Root(t).SHA256)
	passAs(t, user, "stay", t.Name())
	for name, want := range map[string]fs.FileMode{"closed": fs.ModeDir | 0o555, "closed/tool": fs.ModeSetuid | 0o555} {
		if info, err := os.Stat(filepath.Join(user.Home, "out", name)); err != nil || info.Mode() != want {
			t.Errorf("%s: got %v and %v, want mode %v", name, info, err, want)
		}
	}
}
