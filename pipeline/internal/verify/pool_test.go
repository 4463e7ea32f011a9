package verify

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
)

func TestAPoolRunsATestForEachJobAndOneMoreOnTheWholeMachine(t *testing.T) {
	for _, c := range []struct{ jobs, cores, want int }{{0, 2, 1}, {1, 2, 1}, {2, 2, 3}, {2, 8, 2}, {3, 2, 3}, {64, 64, maxContainers}} {
		synctest.Test(t, func(t *testing.T) {
			var p pool
			var started atomic.Int32
			release := make(chan struct{})
			go func() {
				synctest.Wait()
				if got := int(started.Load()); got != c.want {
					t.Errorf("%d jobs on %d cores run %d tests at once, want %d", c.jobs, c.cores, got, c.want)
				}
				close(release)
			}()
			err := p.run(t.Context(), containersFor(c.jobs, c.cores), func(context.Context) error {
				for range 9 {
					p.add(func() error { started.Add(1); <-release; return nil })
				}
				return nil
			})
			if err != nil || started.Load() != 9 {
				t.Errorf("%d of 9 tests ran: %v", started.Load(), err)
			}
		})
	}
}

func TestAPoolReportsTheErrorThatCancelledTheOthers(t *testing.T) {
	var p pool
	broken := errors.New("the engine is gone")
	err := p.run(t.Context(), 2, func(ctx context.Context) error {
		started := make(chan struct{})
		p.add(func() error { close(started); <-ctx.Done(); return ctx.Err() })
		p.add(func() error { <-started; return broken })
		p.add(func() error { t.Error("a test started after the error"); return nil })
		return nil
	})
	if !errors.Is(err, broken) {
		t.Errorf("got %v", err)
	}
}

func TestAPoolStartsLongTestsFirstAndEachOnce(t *testing.T) {
	var p pool
	var order []string
	test := func(name string) func() error {
		return func() error { order = append(order, name); return nil }
	}
	err := p.run(t.Context(), 1, func(context.Context) error {
		p.add(test("before a guest"))
		if err := p.flush(); err != nil {
			return err
		}
		order = append(order, "guest")
		p.add(test("short 1"))
		p.addLong(test("long 1"))
		p.add(test("short 2"))
		p.addLong(test("long 2"))
		return nil
	})
	if want := []string{"before a guest", "guest", "long 1", "long 2", "short 1", "short 2"}; err != nil || !slices.Equal(order, want) {
		t.Errorf("ran %q, want %q: %v", order, want, err)
	}
}
