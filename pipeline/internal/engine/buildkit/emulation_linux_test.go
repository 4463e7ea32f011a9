package buildkit_test

import (
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	"gdrstack/pipeline/internal/engine"
	"gdrstack/pipeline/internal/engine/buildkit"
	"gdrstack/pipeline/internal/engine/emulate"
	"gdrstack/pipeline/internal/testkit/enginetest"
	"gdrstack/pipeline/internal/testkit/testenv"
)

var otherArch = emulate.Arches()[0]

func needQEMU(t *testing.T) {
	t.Helper()
	testenv.NeedRoot(t)
	testenv.Need(t, "runc", map[string]string{"amd64": "qemu-x86_64-static", "arm64": "qemu-aarch64-static"}[otherArch])
}

// The root is this machine's, which saves making another. Only the mounted program is emulated.
func TestAnotherArchitectureIsEmulatedWithOneNotice(t *testing.T) {
	needQEMU(t)
	root := shellRoot(t)
	var notices []string
	embedded, err := buildkit.Embed(t.Context(), t.TempDir(), func(text string) { notices = append(notices, text) })
	testenv.Must(t, err)
	defer func() { testenv.Must(t, embedded.Close()) }()
	probe := t.TempDir() + "/probe"
	testenv.Must(t, os.WriteFile(probe, emulate.Probe(otherArch), 0o755))
	offline := enginetest.Shell(`/probe; test -z "${GDRSTACK_EMULATED-}"`)
	offline.Mounts = []engine.Mount{{Source: probe, Target: "/probe"}}
	online := offline
	online.Network = true
	offline.Args = enginetest.Shell("/probe; test -d /sys/class/net/lo").Args

	for _, c := range []struct {
		step    engine.Step
		notices int
	}{
		{engine.Step{Arch: runtime.GOARCH, Run: enginetest.Shell("true")}, 0},
		{engine.Step{Arch: otherArch, Run: offline}, 1},
		{engine.Step{Arch: otherArch, Setup: []engine.Command{online}, Run: online}, 1},
	} {
		var log strings.Builder
		c.step.Name, c.step.Root = c.step.Arch, root
		if err := embedded.Run(t.Context(), c.step, "", &log); err != nil {
			t.Fatalf("%v\n%s", err, &log)
		}
		if len(notices) != c.notices || c.notices > 0 && !strings.Contains(notices[0], "emulation, which is slow") {
			t.Fatalf("after a step for %s the notices are %q", c.step.Arch, notices)
		}
	}
}

func TestAnOrdinaryUserEmulates(t *testing.T) {
	testenv.NeedFull(t)
	needQEMU(t)
	passAs(t, accountWithRoot(t), "enter", "TestAnotherArchitectureIsEmulatedWithOneNotice")
}

// emulating has the suite ask for the architecture that an engine emulates.
type emulating struct{ engine.Engine }

func (e emulating) Info() engine.Info {
	info := e.Engine.Info()
	info.Arches = slices.Concat(info.Emulated, info.Arches)
	return info
}

func TestConformanceEmulated(t *testing.T) {
	testenv.NeedFull(t)
	needQEMU(t)
	enginetest.Conformance(t, emulating{embed(t, t.TempDir())})
}
