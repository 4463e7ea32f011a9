package buildkit_test

import (
	"bytes"
	"errors"
	"fmt"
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

func TestADamagedStateIsRebuilt(t *testing.T) {
	step := engine.Step{Root: shellRoot(t), Setup: []engine.Command{enginetest.Shell(": >/made")}, Run: enginetest.Shell("test -f /made")}
	testenv.Need(t, "runc")
	state := t.TempDir()
	for i, damage := range []string{
		"", "",
		"truncate -s 20000 metadata_v2.db",
		"dd if=/dev/zero of=containerdmeta.db bs=4096 seek=2 count=$(($(stat -c %s containerdmeta.db) / 4096 - 2)) conv=notrunc",
		"rm snapshots/metadata.db",
		"rm -r snapshots/snapshots/*",
	} {
		if i > 0 {
			testenv.Run(t, "sh", "-ec", `cd "$0"/*/runc-*; `+damage, state)
		}
		var notice string
		subject, err := buildkit.Embed(t.Context(), state, func(text string) { notice = text })
		testenv.Must(t, err)
		if err := errors.Join(subject.Run(t.Context(), step, "", nil), subject.Close()); err != nil || strings.Contains(notice, "damaged") != (damage != "") {
			t.Fatalf("after %q: %v, with the notice %q", damage, err, notice)
		}
	}
}

func TestOneCopyOfEachMountIsKept(t *testing.T) {
	step := engine.Step{Root: shellRoot(t), Run: enginetest.Shell("test -f /packages/toolchain")}
	testenv.Need(t, "runc")
	state, edited, earlier := t.TempDir(), t.TempDir(), t.TempDir()
	for run := range 3 {
		testenv.Must(t, os.RemoveAll(earlier))
		gathered, temporary := t.TempDir(), t.TempDir()
		for _, file := range []string{gathered + "/toolchain", temporary + "/patch", edited + "/source"} {
			testenv.WriteFile(t, file, "the same")
		}
		testenv.WriteFile(t, edited+"/source", fmt.Sprint(run))
		step.Run.Mounts = []engine.Mount{{Source: gathered, Target: "/packages", Content: "ab"}, {Source: temporary, Target: "/patches"}, {Source: edited, Target: "/source"}}
		subject := embed(t, state)
		testenv.Must(t, errors.Join(subject.Run(t.Context(), step, "", nil), subject.Close()))
		earlier = temporary
	}
	for _, name := range []string{"toolchain", "patch", "source"} {
		if copies := strings.Fields(testenv.Run(t, "find", state, "-type", "f", "-name", name)); len(copies) != 1 {
			t.Errorf("the copies of the %s are %q", name, copies)
		}
	}
}

// A heapWatch is a log that notes how much memory is held when its last line comes.
type heapWatch struct {
	start string
	held  uint64
}

func (w *heapWatch) Write(data []byte) (int, error) {
	if len(w.start) < 100 {
		w.start += string(data)
	}
	if bytes.Contains(data, []byte("!")) {
		var memory runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&memory)
		w.held = memory.HeapAlloc
	}
	return len(data), nil
}

func TestTheEngineDoesNotHoldALog(t *testing.T) {
	const size = 100 << 20
	run := enginetest.Shell(`echo "main${GDRSTACK_DIRECT_LOG:-}"; i=0; while [ $((i += 1)) -le 100 ]; do printf '%1048576s' ''; done; echo !`)
	step := engine.Step{Root: shellRoot(t), Setup: []engine.Command{enginetest.Shell("echo setup")}, Run: run}
	testenv.Need(t, "runc")
	var before, log heapWatch
	subject := embed(t, t.TempDir())
	fmt.Fprint(&before, "!")
	testenv.Must(t, subject.Run(t.Context(), step, "", &log))
	if !strings.HasPrefix(log.start, "setup\nmain\n") || log.held == 0 || log.held > before.held+size/2 {
		t.Errorf("the log starts with %.30q, and memory went from %d to %d bytes", log.start, before.held, log.held)
	}
}

func TestAStepLeavesNothingInTheTemporaryDirectory(t *testing.T) {
	root := enginetest.Root(t)
	testenv.Need(t, "runc")
	state, inputs, temporary := t.TempDir(), t.TempDir(), t.TempDir()
	t.Setenv("TMPDIR", temporary)
	testenv.WriteFile(t, filepath.Join(inputs, "one"), "text\n")
	run := enginetest.Shell(`grep -x text /file && grep -x text /dir/one && test -s /secret && ! echo more >>/file`)
	run.Mounts = []engine.Mount{{Source: filepath.Join(inputs, "one"), Target: "/file"}, {Source: inputs, Target: "/dir"}}
	run.Secrets = []engine.Secret{{Target: "/secret", Data: []byte("x")}}
	subject := embed(t, state)
	testenv.Must(t, subject.Run(t.Context(), engine.Step{Root: root, Run: run}, "", nil))
	testenv.Must(t, subject.Close())
	if left, err := os.ReadDir(temporary); err != nil || len(left) > 0 {
		t.Errorf("it left %v: %v", left, err)
	}
}
