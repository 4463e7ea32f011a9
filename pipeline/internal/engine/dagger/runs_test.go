package dagger

import (
	"context"
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"gdrstack/pipeline/internal/engine"
	"gdrstack/pipeline/internal/testkit/daggertest"
	"gdrstack/pipeline/internal/testkit/enginetest"
	"gdrstack/pipeline/internal/testkit/testenv"
)

func TestASecondRunUploadsNoInputAgain(t *testing.T) {
	server, stage, root := daggertest.NewServer(t, daggertest.Options{}), t.TempDir(), enginetest.Root(t)
	// Each run writes its inputs anew, at other paths and times, as a build does with its scripts and patches.
	run := func(source string) (uploaded int64) {
		dir, before := t.TempDir(), server.Uploaded()
		testenv.WriteFile(t, dir+"/tree/sub/source", source)
		testenv.WriteFile(t, dir+"/patch", " patched")
		step := engine.Step{Name: "probe", Root: root, Run: enginetest.Shell("cat /tree/sub/source /patch")}
		step.Run.Mounts = []engine.Mount{{Source: dir + "/tree", Target: "/tree"}, {Source: dir + "/patch", Target: "/patch"}}
		subject := open(t, Options{Session: sessionOf(server.NextSession(t)), StageDir: stage})
		var log strings.Builder
		testenv.Must(t, errors.Join(subject.Run(t.Context(), step, "", &log), subject.Close()))
		if log.String() != source+" patched" {
			t.Errorf("the step read %q from the source %q", &log, source)
		}
		return server.Uploaded() - before
	}
	if uploaded := run("one"); uploaded < 1<<20 {
		t.Errorf("the first run uploaded %d bytes, which is no root", uploaded)
	}
	first := server.Mirrored()
	if uploaded := run("one"); uploaded != 0 || !slices.Equal(server.Mirrored(), first) {
		t.Errorf("the second run uploaded %d bytes, and the engine has %q", uploaded, server.Mirrored())
	}

	records, err := filepath.Glob(stage + "/records/*")
	testenv.Must(t, err)
	for _, record := range records {
		testenv.Must(t, os.Chtimes(record, time.Time{}, time.Now().Add(-keptAge)))
	}
	if uploaded := run("two"); uploaded != int64(len("two")) {
		t.Errorf("after an edit, a run uploaded %d bytes", uploaded)
	}
	if now := server.Mirrored(); len(now) != 3 || slices.Equal(now, first) {
		t.Errorf("the engine should have dropped the old source, and has %q", now)
	}
	if left, _ := os.ReadDir(stage + "/content"); len(left) > 0 {
		t.Errorf("the host keeps copies: %v", left)
	}
}

func TestEveryStepIsASpanBelowTheCallers(t *testing.T) {
	server := daggertest.NewServer(t, daggertest.Options{})
	subject := open(t, Options{Session: sessionOf(server)})
	step := engine.Step{Name: "compile", Root: enginetest.Root(t), Setup: []engine.Command{enginetest.Shell(": " + rand.Text())}}

	// Neither of these ends by itself, so their output and their spans are seen while they run.
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	ended := make(chan error)
	for _, job := range []string{"ucx", "nccl"} {
		step.Run = enginetest.Shell("echo making " + job + "; sleep 600")
		log := enginetest.Watch("making " + job)
		go func(step engine.Step) { ended <- subject.Run(engine.WithJob(ctx, job), step, "", log) }(step)
		select {
		case <-log.Seen:
		case err := <-ended:
			t.Fatalf("%s showed no output, and ended with %v", job, err)
		}
	}
	testenv.Must(t, subject.tracer.provider.ForceFlush(ctx))
	wantSpans(t, server.Exported(), "nccl: compile (running)", "nccl: compile/run (running)", "nccl: compile/setup",
		"ucx: compile (running)", "ucx: compile/run (running)", "ucx: compile/setup")
	cancel()
	_, _ = <-ended, <-ended

	step.Name, step.Setup, step.Run = "inspect", nil, enginetest.Shell("true")
	testenv.Must(t, errors.Join(subject.Run(t.Context(), step, "", nil), subject.Close()))
	wantSpans(t, server.Exported(), "inspect", "inspect/run", "nccl: compile (failed)", "nccl: compile/run (failed)", "nccl: compile/setup",
		"ucx: compile (failed)", "ucx: compile/run (failed)", "ucx: compile/setup")
	const engines = "/POST /query/Container.withExec"
	wantSpans(t, server.Commands(), "inspect/run"+engines, "nccl: compile/run"+engines+"making nccl\n",
		"ucx: compile/run"+engines+"making ucx\n", "ucx: compile/setup"+engines)
}

func wantSpans(t *testing.T, spans []daggertest.Span, want ...string) {
	t.Helper()
	var got []string
	for _, span := range spans {
		row := strings.Join(span.Path, "/") + span.Printed
		switch {
		case !span.Shown:
			row += " (not below the caller's)"
		case span.Running:
			row += " (running)"
		case span.Failed:
			row += " (failed)"
		}
		got = append(got, row)
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		t.Errorf("the spans are\n%q, want\n%q", got, want)
	}
}
