package emulate

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"gdrstack/pipeline/internal/base/userns"
	"gdrstack/pipeline/internal/testkit/testenv"
)

// other is the architecture that this machine is not.
var other = Arches()[0]

func needNoHandler(t *testing.T) {
	t.Helper()
	if processors[other].runs(t.Context()) {
		t.Skipf("this machine has a handler of its own for %s", other)
	}
}

func start(t *testing.T) *Emulator {
	t.Helper()
	testenv.NeedRoot(t)
	testenv.Need(t, processors[other].qemu+"-static")
	needNoHandler(t)
	emulator, err := Start(t.Context(), other)
	testenv.Must(t, err)
	t.Cleanup(func() { testenv.Must(t, emulator.Close()) })
	return emulator
}

func TestThisMachineRunsItsOwnProbe(t *testing.T) {
	if !processors[runtime.GOARCH].runs(t.Context()) {
		t.Error("the probe fails, so no handler would ever be found")
	}
}

func TestAPrivateHandlerServesOnlyItsCommands(t *testing.T) {
	emulator, root := start(t), t.TempDir()
	testenv.Must(t, os.WriteFile(root+"/exit", Probe(other), 0o755))
	line := emulator.Command("chroot", "--userspec=65534:65534", root, "/exit")
	testenv.Must(t, os.Chmod(root, 0o755))
	testenv.Run(t, line[0], line[1:]...)
	if !emulator.Private() || processors[other].runs(t.Context()) {
		t.Error("the handler reached this process")
	}
}

// The private handler of the outer process is the host's to the inner one.
func TestTheHostsHandlerIsUsedAsItIs(t *testing.T) {
	const inner = "GDRSTACK_TEST_HAS_HANDLER"
	if os.Getenv(inner) == "" {
		line := start(t).Command("env", inner+"=1", "PATH=/nowhere", os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
		if output := testenv.Run(t, line[0], line[1:]...); !strings.Contains(output, "--- PASS") {
			t.Error(output)
		}
		return
	}
	emulator, err := Start(t.Context(), other)
	testenv.Must(t, err)
	if line := emulator.Command("true"); emulator.Private() || len(line) != 1 {
		t.Errorf("a command runs as %q", line)
	}
}

func TestAnOrdinaryUserGetsAPrivateHandler(t *testing.T) {
	qemu := processors[other].qemu + "-static"
	if os.Geteuid() != 0 {
		testenv.Need(t, qemu)
		if err := userns.Check(); err != nil {
			t.Skip(err)
		}
		emulator, err := Start(t.Context(), other)
		testenv.Must(t, err)
		probe := t.TempDir() + "/exit"
		testenv.Must(t, os.WriteFile(probe, Probe(other), 0o755))
		line := emulator.Command(probe)
		testenv.Run(t, line[0], line[1:]...)
		testenv.Must(t, emulator.Close())
		return
	}
	testenv.Need(t, qemu)
	path, err := exec.LookPath(qemu)
	testenv.Must(t, err)
	account := testenv.NewAccount(t)
	testenv.Run(t, "install", path, account.Home)
	output, err := account.Command(t, "env", "PATH=/usr/bin:/bin:"+account.Home, account.Self, "-test.v", "-test.run=^"+t.Name()+"$").CombinedOutput()
	if err != nil || !strings.Contains(string(output), "--- PASS") {
		t.Errorf("%v\n%s", err, output)
	}
}

func wantError(t *testing.T, texts ...string) {
	t.Helper()
	_, err := Start(t.Context(), other)
	for _, text := range texts {
		if err == nil || !strings.Contains(err.Error(), text) {
			t.Errorf("got %v, want an error with %q", err, text)
		}
	}
}

func TestWithNoStaticQEMUTheErrorSaysWhatToInstall(t *testing.T) {
	needNoHandler(t)
	dynamic, err := exec.LookPath("ls")
	testenv.Must(t, err)
	bin := t.TempDir()
	t.Setenv("PATH", bin)
	wantError(t, "cannot run "+other+" programs", "fix: install qemu-user-static")

	testenv.Must(t, os.Symlink(dynamic, filepath.Join(bin, processors[other].qemu)))
	wantError(t, "is not a static program", "fix: install qemu-user-static")
}

// The mount here fails as the real one does before Linux 6.7.
func TestOnAnOldKernelTheErrorAsksForAHandler(t *testing.T) {
	start(t)
	bin := t.TempDir()
	testenv.Must(t, os.WriteFile(bin+"/mount", []byte("#!/bin/sh\necho 'mount: /sys: permission denied.' >&2; exit 32\n"), 0o755))
	t.Setenv("PATH", bin+":"+os.Getenv("PATH"))
	wantError(t, "Linux 6.7", "permission denied", "fix: have root register")
}
