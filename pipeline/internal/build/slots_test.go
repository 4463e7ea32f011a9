package build

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"

	"gdrstack/pipeline/internal/build/packaging"
	"gdrstack/pipeline/internal/engine"
	"gdrstack/pipeline/internal/plan"
	"gdrstack/pipeline/internal/spec"
)

func taskOf(id string, seconds, memoryMB int, uses ...*task) *task {
	return &task{job: &packaging.Job{Job: &plan.Job{ID: id, Spec: &spec.JobRecipe{Seconds: seconds, MemoryMB: memoryMB}}}, uses: uses}
}

var local = engine.Info{Local: true}

func TestTheLongestChainGoesFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		busy, medium, short := taskOf("busy", 1, 0), taskOf("medium", 100, 0), taskOf("short", 10, 0)
		s := newSlots(1, []*task{busy, medium, short, taskOf("long", 1000, 0, short)})
		_, release, _ := s.acquire(t.Context(), busy, local)
		var order []string
		for _, waiting := range []*task{medium, short} {
			go func() {
				_, release, _ := s.acquire(t.Context(), waiting, local)
				order = append(order, waiting.job.ID)
				release()
			}()
			synctest.Wait()
		}
		release()
		synctest.Wait()
		if want := []string{"short", "medium"}; !slices.Equal(order, want) {
			t.Errorf("order %q, want %q", order, want)
		}
	})
}

func TestMemoryBoundsCompilers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		first, second := taskOf("first", 1, 2000), taskOf("second", 1, 2000)
		s := newSlots(64, []*task{first, second})
		s.memoryMB = 7000
		if jobs, _, _ := s.acquire(t.Context(), first, local); jobs != 3 {
			t.Errorf("%d compilers of 2000 MB in 7000 MB", jobs)
		}
		ctx, cancel := context.WithCancel(t.Context())
		var err error
		go func() { _, _, err = s.acquire(ctx, second, local) }()
		synctest.Wait()
		cancel()
		synctest.Wait()
		if err == nil {
			t.Error("a second job started with no memory left")
		}
	})
}

func TestCompilesAreSizedForADaemonThatTellsItsMachine(t *testing.T) {
	for want, runner := range map[int]engine.Info{0: {}, 4: {Cores: 4, MemoryMB: 64000}, 3: {Cores: 64, MemoryMB: 7000}} {
		job := taskOf("job", 1, 2000)
		if jobs, _, _ := newSlots(0, []*task{job}).acquire(t.Context(), job, runner); jobs != want {
			t.Errorf("%d compilers on %+v, want %d", jobs, runner, want)
		}
	}
}
