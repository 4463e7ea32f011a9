package buildkit_test

import (
	"errors"
	"fmt"
	"os"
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
