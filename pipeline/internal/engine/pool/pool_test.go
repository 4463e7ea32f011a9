package pool

import (
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"gdrstack/pipeline/internal/engine"
	"gdrstack/pipeline/internal/testkit/testenv"
)

// A worker writes its name to the log, and then does what run says.
type worker struct {
	name, arch string
	run        func(step engine.Step, outDir string) error
}

func (w worker) Info() engine.Info {
	return engine.Info{Name: w.name, Arches: []string{w.arch}, Workers: 1, Local: w.arch == "amd64", IsolatesNetwork: true}
}

func (worker) Close() error { return nil }

func (w worker) Run(_ context.Context, step engine.Step, outDir string, log io.Writer) error {
	if _, err := io.WriteString(log, w.name); err != nil || w.run == nil {
		return err
	}
	return w.run(step, outDir)
}

func run(t *testing.T, pool *Pool, name, arch, outDir string) (string, error) {
	t.Helper()
	var log strings.Builder
	root := engine.RootArchive{Path: os.DevNull, SHA256: strings.Repeat("0", 64)}
	step := engine.Step{Name: name, Arch: arch, Root: root, Run: engine.Command{Args: []string{"true"}}, Output: "/out"}
	err := pool.Run(t.Context(), step, outDir, &log)
	return log.String(), err
}

func TestStepsGoToTheLeastBusyWorkerOfTheirArchitecture(t *testing.T) {
	var pool *Pool
	var order string
	next := func(name, arch string) {
		log, err := run(t, pool, name, arch, t.TempDir())
		testenv.Must(t, err)
		order += log
	}
	pool = New([]engine.Engine{
		worker{"a", "amd64", func(step engine.Step, _ string) error {
			for i := 0; step.Name == "long" && i < 3; i++ {
				next("short", "amd64")
			}
			return nil
		}},
		worker{name: "x", arch: "arm64"},
		worker{name: "b", arch: "amd64"},
	}, nil)
	next("long", "amd64")
	next("short", "amd64")
	next("short", "arm64")
	if order != "bbbaax" {
		t.Errorf("steps ended on %q", order)
	}
	if _, err := run(t, pool, "short", "ppc64le", t.TempDir()); err == nil || !strings.Contains(err.Error(), "no ppc64le worker") {
		t.Errorf("got %v", err)
	}
	if info := pool.Info(); info.Workers != 3 || info.Local || !slices.Equal(info.Arches, []string{"amd64", "arm64"}) {
		t.Errorf("Info is %+v", info)
	}
}

// An emulator is a worker that also emulates arm64.
type emulator struct{ worker }

func (e emulator) Info() engine.Info {
	info := e.worker.Info()
	info.Emulated = []string{"arm64"}
	return info
}

func TestOnlyWithNoNativeWorkerLeftIsAStepEmulated(t *testing.T) {
	var pool *Pool
	ranOn := func(name string) string {
		log, err := run(t, pool, name, "arm64", t.TempDir())
		testenv.Must(t, err)
		return log
	}
	slow := emulator{worker{name: "<emulated>", arch: "amd64"}}
	pool = New([]engine.Engine{worker{name: "<other>", arch: "amd64"}, slow}, nil)
	if log := ranOn("short"); log != "<emulated>" {
		t.Errorf("with no native worker it ran on %s", log)
	}

	var meanwhile string
	pool = New([]engine.Engine{slow, worker{"<native>", "arm64", func(step engine.Step, _ string) error {
		if step.Name == "long" {
			meanwhile = ranOn("short")
			return engine.ErrLost
		}
		return nil
	}}}, nil)
	if log := ranOn("long"); !strings.HasPrefix(log, "<native>") || !strings.HasSuffix(log, "<emulated>") {
		t.Errorf("a step whose native worker was lost has the log %q", log)
	}
	if meanwhile != "<native>" {
		t.Errorf("while the native worker was busy a step ran on %s", meanwhile)
	}
}

func TestOnlyALostStepMovesAndStartsClean(t *testing.T) {
	var notices []string
	failure := error(&engine.ExitError{Code: 2})
	pool := New([]engine.Engine{
		worker{"<a>", "amd64", func(_ engine.Step, outDir string) error {
			testenv.WriteFile(t, outDir+"/dir/half", "")
			testenv.Must(t, os.Chmod(outDir+"/dir", 0o500))
			return engine.ErrLost
		}},
		worker{"<b>", "amd64", func(_ engine.Step, outDir string) error {
			if left, _ := os.ReadDir(outDir); len(left) > 0 {
				t.Errorf("the output directory holds %v", left)
			}
			return failure
		}},
	}, func(text string) { notices = append(notices, text) })

	log, err := run(t, pool, "first", "amd64", t.TempDir())
	if !errors.Is(err, failure) || log != "<a>\n[gdrstack: engine <a> was lost; this step starts again]\n<b>" {
		t.Errorf("got %v and the log %q", err, log)
	}
	if log, _ = run(t, pool, "second", "amd64", t.TempDir()); log != "<b>" || len(notices) != 1 {
		t.Errorf("the next step logged %q, and the notices are %q", log, notices)
	}
	failure = engine.ErrLost
	if _, err = run(t, pool, "third", "amd64", t.TempDir()); !errors.Is(err, engine.ErrLost) || !strings.Contains(err.Error(), "no amd64 worker is left") {
		t.Errorf("with all lost, got %v", err)
	}
}

func TestSomeStepsStayOnOneWorker(t *testing.T) {
	var failure error
	pool := New([]engine.Engine{
		worker{name: "x", arch: "arm64"},
		worker{"a", "amd64", func(engine.Step, string) error { return failure }},
		worker{name: "b", arch: "amd64"},
	}, nil)
	root := engine.RootArchive{Path: os.DevNull, SHA256: strings.Repeat("0", 64)}
	step := engine.Step{Arch: "amd64", Root: root, Run: engine.Command{Args: []string{"true"}}, SameWorker: true}
	var log strings.Builder
	for range 3 {
		testenv.Must(t, pool.Run(t.Context(), step, "", &log))
	}
	failure = engine.ErrLost
	if err := pool.Run(t.Context(), step, "", &log); !errors.Is(err, engine.ErrLost) || log.String() != "aaaa" {
		t.Errorf("the steps ran on %q, and the last ended with %v", log.String(), err)
	}
}
