// Timings under the race detector mean nothing, and the engine takes minutes to compile for it.

//go:build !race

package build

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"gdrstack/pipeline/internal/build/output"
	"gdrstack/pipeline/internal/build/packaging"
	"gdrstack/pipeline/internal/cache"
	"gdrstack/pipeline/internal/cache/transfer"
	"gdrstack/pipeline/internal/engine/connect"
	"gdrstack/pipeline/internal/input/container"
	"gdrstack/pipeline/internal/input/project"
	"gdrstack/pipeline/internal/input/provision"
	"gdrstack/pipeline/internal/input/settings"
	"gdrstack/pipeline/internal/plan/render"
	"gdrstack/pipeline/internal/repo"
	"gdrstack/pipeline/internal/testkit/repotest"
	"gdrstack/pipeline/internal/testkit/testenv"
)

// A benchMatrix is the kernels and CUDA releases of testdata/stacks/distro-driver.yaml, or more of them.
type benchMatrix struct{ kernels, cudas string }

// The older kernel serves for as long as Debian's archive has its headers.
var (
	oneCell    = benchMatrix{"latest", "12.2"}
	twoKernels = benchMatrix{"[latest, 6.1.0-50-amd64]", "12.2"}
	twoCUDAs   = benchMatrix{"latest", "[12.2, 12.8]"}
	secondCUDA = benchMatrix{"latest", "12.8"}
	twoByTwo   = benchMatrix{twoKernels.kernels, twoCUDAs.cudas}
)

// A benchSite starts with an empty cache, and measures each thing once.
type benchSite struct {
	dir, components string
	builds          map[benchMatrix]float64
	script          *scriptSeconds
	// exported is the cache of the one cell's results, as --cache-to writes it.
	exported string
}

// scriptSeconds has the script's parts. perKernel is the share of modules that each kernel needs again.
type scriptSeconds struct{ userSpace, modules, perKernel float64 }

func newBenchSite(b *testing.B, components string) *benchSite {
	return &benchSite{dir: b.TempDir(), components: components, builds: map[benchMatrix]float64{}, exported: b.TempDir()}
}

// prepare pins the stack and downloads its inputs, which neither side is timed for.
func (s *benchSite) prepare(b *testing.B, matrix benchMatrix, use func(*Build) error) {
	file := filepath.Join(s.dir, "stack.yaml")
	testenv.WriteFile(b, file, fmt.Sprintf(`format: 1
name: demo
matrix: {distro: debian12, kernel: %s, driver: 535.261.03, cuda: %s}
formats: [deb, rpm]
providers: {root: bootstrap, source: debian, cuda: conda-forge}
components: {%s}
`, matrix.kernels, matrix.cudas, s.components))
	loaded, err := project.Load(file)
	testenv.Must(b, err)
	store, err := cache.Open(filepath.Join(s.dir, "cache"))
	testenv.Must(b, err)
	defer store.Close()
	user, err := settings.Load("", os.Getenv)
	testenv.Must(b, err)
	session := provision.Open(loaded, provision.Options{Cache: store, Settings: user, Engine: connect.Starter(connect.Options{Addresses: []string{"embedded"}, StateDir: store.EngineDir()})})
	defer session.Close()
	p, err := loaded.Plan()
	testenv.Must(b, err)
	p, err = session.Runner.PinLatest(b.Context(), p)
	testenv.Must(b, errors.Join(err, p.Err(true)))
	prepared, err := Prepare(b.Context(), session, p, Options{Out: filepath.Join(s.dir, "out"), Key: repotest.Key(b, "main")})
	testenv.Must(b, err)
	testenv.Must(b, prepared.release.Unpinned())
	for _, t := range prepared.tasks {
		testenv.Must(b, session.FetchAll(b.Context(), t.job.Inputs, t.log))
	}
	testenv.Must(b, use(prepared))
}

// run does a whole build: containers, compiles, inspection, packages and repository.
func run(b *testing.B, prepared *Build, start time.Time) error {
	prepared.opt.Events = func(event Event) {
		if event.Ended == nil {
			fmt.Printf("%6.0f s  %s: %s\n", time.Since(start).Seconds(), event.Job, event.Phase)
		}
	}
	_, err := prepared.Run(b.Context())
	return err
}

// build returns the seconds of a build on what the site has built so far.
func (s *benchSite) build(b *testing.B, matrix benchMatrix) float64 {
	if seconds, measured := s.builds[matrix]; measured {
		return seconds
	}
	s.prepare(b, matrix, func(prepared *Build) error {
		start := time.Now()
		err := run(b, prepared, start)
		s.builds[matrix] = time.Since(start).Seconds()
		if err == nil && matrix == oneCell {
			_, err = transfer.Export(b.Context(), prepared.session.Cache, prepared.Results(), s.exported, prepared.session.Fetcher)
		}
		return err
	})
	return s.builds[matrix]
}

// add returns the seconds of a build after that of the one cell.
func (s *benchSite) add(b *testing.B, matrix benchMatrix) float64 {
	s.build(b, oneCell)
	return s.build(b, matrix)
}

// addOnFreshRunner is add for a machine that has only the downloads. It imports the one cell's results, builds and publishes.
func (s *benchSite) addOnFreshRunner(b *testing.B, matrix benchMatrix) float64 {
	s.build(b, oneCell)
	fresh, engineDir := newBenchSite(b, s.components), ""
	fresh.prepare(b, matrix, func(prepared *Build) error {
		engineDir = prepared.session.Cache.EngineDir()
		return nil
	})
	testenv.Must(b, os.RemoveAll(engineDir))
	start := time.Now()
	fresh.prepare(b, matrix, func(prepared *Build) error {
		if _, err := transfer.Import(b.Context(), prepared.session.Cache, s.exported, prepared.session.Fetcher); err != nil {
			return err
		}
		if err := run(b, prepared, start); err != nil {
			return err
		}
		built := repo.InDir(filepath.Join(prepared.opt.Out, output.RepoDir))
		_, err := repo.InDir(b.TempDir()).Publish(b.Context(), built, false, repo.Options{Key: prepared.opt.Key})
		return err
	})
	return time.Since(start).Seconds()
}

// baseline is the plain script for one cell: each job's commands alone on all
// cores, with no compiler cache, timed from inside a container that is ready.
// It must install the bytes that gdrstack did, so it takes the cell that reused most.
func (s *benchSite) baseline(b *testing.B) scriptSeconds {
	const timed = `rm "$(command -v ccache)"
began=$(date +%s%3N)
trap 'echo $(($(date +%s%3N) - began)) >` + render.OutDir + `/milliseconds' EXIT
`
	if s.script != nil {
		return *s.script
	}
	s.build(b, oneCell)
	cell := oneCell
	if _, built := s.builds[twoCUDAs]; built {
		cell = secondCUDA
	}
	var sum scriptSeconds
	s.prepare(b, cell, func(prepared *Build) error {
		for _, t := range prepared.tasks {
			t.job.CompiledDir, _ = t.steps.Results.Tree(t.job.CompileKey)
			mounts, err := t.compileMounts(b.Context())
			testenv.Must(b, err)
			command := container.Shell(fmt.Sprintf("export %s=%d\n%s%s", render.JobsVariable, runtime.GOMAXPROCS(0), timed, t.job.Script))
			command.Mounts = mounts
			out := b.TempDir()
			testenv.Must(b, t.steps.Run(b.Context(), "script", command, out))
			text, err := packaging.ReadOutput(out, "milliseconds")
			testenv.Must(b, err)
			milliseconds, err := strconv.ParseFloat(strings.TrimSpace(string(text)), 64)
			testenv.Must(b, err)
			fmt.Printf("%6.0f s  the script for %s\n", milliseconds/1000, t.job.ID)
			wantSameFiles(b, t.job.ID, out, t.job.CompiledDir)
			if t.job.Inputs.ForKernel() {
				sum.perKernel += milliseconds / 1000
			}
			if t.job.Spec.Module != nil {
				sum.modules += milliseconds / 1000
			} else {
				sum.userSpace += milliseconds / 1000
			}
		}
		return nil
	})
	s.script = &sum
	return sum
}

func wantSameFiles(b *testing.B, job, script, ours string) {
	diff := exec.CommandContext(b.Context(), "diff", "-rq", "--no-dereference", filepath.Join(script, render.RootDir), filepath.Join(ours, render.RootDir))
	if printed, err := diff.CombinedOutput(); err != nil {
		b.Errorf("the script for %s installs other files: %v\n%s", job, err, printed)
	}
}

func reportRatio(b *testing.B, ours, baseline float64) {
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(ours, "s")
	b.ReportMetric(baseline, "baseline-s")
	b.ReportMetric(ours/baseline, "ratio")
}

func BenchmarkReference(b *testing.B) {
	benchmarkStack(b, "ucx: 1.13.1, openmpi: 5.0.7, nvidia-open: {}")
}

func BenchmarkQuickstart(b *testing.B) { benchmarkStack(b, "ucx: 1.13.1") }

// benchmarkStack builds real sources. Its cases share their measurements.
func benchmarkStack(b *testing.B, components string) {
	testenv.NeedRoot(b)
	testenv.Need(b, "runc", "mmdebstrap", "micromamba")
	s := newBenchSite(b, components)
	b.Run("second-cuda", func(b *testing.B) { reportRatio(b, s.add(b, twoCUDAs), s.baseline(b).userSpace) })
	b.Run("cold-cell", func(b *testing.B) {
		script := s.baseline(b)
		reportRatio(b, s.build(b, oneCell), script.userSpace+script.modules)
	})
	if !strings.Contains(components, "nvidia-open") {
		return
	}
	b.Run("second-kernel", func(b *testing.B) { reportRatio(b, s.add(b, twoKernels), s.baseline(b).modules) })
	b.Run("fresh-kernel", func(b *testing.B) { reportRatio(b, s.addOnFreshRunner(b, twoKernels), s.baseline(b).perKernel) })
	b.Run("fresh-cuda", func(b *testing.B) { reportRatio(b, s.addOnFreshRunner(b, twoCUDAs), s.add(b, twoCUDAs)) })
	b.Run("two-by-two", func(b *testing.B) {
		script := s.baseline(b)
		reportRatio(b, newBenchSite(b, components).build(b, twoByTwo), 4*(script.userSpace+script.modules))
	})
}
