package build

import (
	"cmp"
	"context"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"

	"gdrstack/pipeline/internal/engine"
	"gdrstack/pipeline/internal/plan"
	"gdrstack/pipeline/internal/spec"
)

const (
	// A compile leaves cores idle while it configures and links, so a few run side by side.
	minCompiles, maxCompiles = 2, 8
	coresPerCompile          = 4
	defaultMemoryMB          = 400
	// With more cores than this, two builds side by side end sooner than one after the other.
	fewCores = 8
)

// slots shares the machine's cores and memory among compiles, and lets the
// job with the longest chain behind it go first.
type slots struct {
	cores, memoryMB int
	// limited is true when the user gave the number of cores.
	limited bool
	chain   map[*task]int

	mu              sync.Mutex
	changed         *sync.Cond
	waiting         []*task
	running, usedMB int
	// open holds the jobs that have not ended.
	open map[*task]bool
	// firstCompiles holds, for each sameSource, a channel that is closed when its first compile ends.
	firstCompiles sync.Map
}

// sameSource is equal for jobs that compile one source for one system, as for two CUDA releases.
type sameSource struct {
	recipe          *spec.JobRecipe
	version, target string
}

// waitForCompilerCache lets the first job of a source fill the compiler cache before the
// others start, since side by side they would all miss it. Call done when the compile ends.
func (s *slots) waitForCompilerCache(ctx context.Context, t *task, runner engine.Info) (done func()) {
	job := t.job
	// The cache holds no device code, and only one worker's work.
	if s.cores > fewCores || runner.Workers > 1 || !job.Spec.Compiler.IsZero() {
		return func() {}
	}
	own := make(chan struct{})
	first, later := s.firstCompiles.LoadOrStore(sameSource{job.Spec, job.Version, plan.Target(job.Axes)}, own)
	if later {
		t.enter(waitPhase)
		select {
		case <-first.(chan struct{}):
		case <-ctx.Done():
		}
	}
	return func() { close(own) }
}

func newSlots(cores int, tasks []*task) *slots {
	s := &slots{
		cores: cmp.Or(cores, runtime.GOMAXPROCS(0)), limited: cores > 0, memoryMB: availableMemoryMB(),
		chain: map[*task]int{}, open: map[*task]bool{},
	}
	s.changed = sync.NewCond(&s.mu)
	for _, t := range slices.Backward(tasks) {
		s.open[t] = true
		s.chain[t] += t.job.Seconds()
		for _, used := range t.uses {
			s.chain[used] = max(s.chain[used], s.chain[t])
		}
	}
	return s
}

// acquire waits for the task's turn, and returns how many compilers it may
// run at once. Zero leaves that to a remote worker.
func (s *slots) acquire(ctx context.Context, t *task, runner engine.Info) (jobs int, release func(), err error) {
	cores, memoryMB, known := s.machine(runner)
	capacity := min(max(cores/coresPerCompile, minCompiles), maxCompiles, cores)
	if !known {
		capacity = min(minCompiles, cores) * max(runner.Workers, 1)
	}
	eachMB := cmp.Or(t.job.Spec.MemoryMB, defaultMemoryMB)

	s.mu.Lock()
	defer s.mu.Unlock()
	defer s.changed.Broadcast()
	defer context.AfterFunc(ctx, func() { s.update(func() {}) })()
	s.waiting = append(s.waiting, t)
	slices.SortStableFunc(s.waiting, func(a, b *task) int { return s.chain[b] - s.chain[a] })
	for ctx.Err() == nil && (s.waiting[0] != t || s.running >= capacity || known && s.running > 0 && memoryMB-s.usedMB < eachMB) {
		s.changed.Wait()
	}
	s.waiting = slices.DeleteFunc(s.waiting, func(other *task) bool { return other == t })
	if ctx.Err() != nil {
		return 0, nil, ctx.Err()
	}

	if known || s.limited {
		// Together they get twice the cores, since each spends about half its time on one.
		sharing := min(capacity, len(s.open))
		jobs = max(min(cores, 2*cores/sharing, (memoryMB-s.usedMB)/eachMB), 1)
	}
	s.running, s.usedMB = s.running+1, s.usedMB+jobs*eachMB
	return jobs, func() { s.update(func() { s.running, s.usedMB = s.running-1, s.usedMB-jobs*eachMB }) }, nil
}

// machine returns what the compiles share. Where that is not known, this machine's figures stand in.
func (s *slots) machine(runner engine.Info) (cores, memoryMB int, known bool) {
	switch {
	case runner.Cores == 0:
		return s.cores, s.memoryMB, runner.Local
	case s.limited:
		return s.cores, runner.MemoryMB, true
	}
	return runner.Cores, runner.MemoryMB, true
}

// retire notes that a task needs no more cores.
func (s *slots) retire(t *task) { s.update(func() { delete(s.open, t) }) }

func (s *slots) update(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
	s.changed.Broadcast()
}

// availableMemoryMB is what the kernel reports as available, within a container's limit.
func availableMemoryMB() int {
	available := 4096 // where there is no /proc
	info, _ := os.ReadFile("/proc/meminfo")
	for line := range strings.Lines(string(info)) {
		if fields := strings.Fields(line); len(fields) > 1 && fields[0] == "MemAvailable:" {
			if kB, err := strconv.Atoi(fields[1]); err == nil {
				available = kB >> 10
			}
		}
	}
	for _, file := range []string{"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"} {
		text, _ := os.ReadFile(file)
		if limit, err := strconv.Atoi(strings.TrimSpace(string(text))); err == nil {
			available = min(available, limit>>20)
		}
	}
	return available
}
