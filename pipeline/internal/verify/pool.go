package verify

import (
	"context"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
)

// maxContainers is how many nodes are tested at once. A package manager uses one processor, but DKMS uses all.
const maxContainers = 4

// containersFor returns how many nodes to test at once with jobs of the machine's cores.
func containersFor(jobs, cores int) int {
	// A package manager often waits for the disk or the network. One more container
	// uses that time, and cannot exceed jobs when those are all the cores there are.
	if jobs == cores {
		jobs++
	}
	return min(max(jobs, 1), maxContainers)
}

// A pool collects tests, and runs them side by side. It can be used again after a flush.
type pool struct {
	// long tests start before the others, so that none is left to run alone at the end.
	long, short []func() error

	running errgroup.Group
	cancel  context.CancelFunc
	mutex   sync.Mutex
	first   error
}

// run calls schedule, and runs the tests that it added, limit at a time. The first error of any cancels all, and is the one returned.
func (p *pool) run(ctx context.Context, limit int, schedule func(context.Context) error) error {
	ctx, p.cancel = context.WithCancel(ctx)
	defer p.cancel()
	p.running.SetLimit(limit)
	p.fail(schedule(ctx))
	return p.flush()
}

func (p *pool) add(test func() error) { p.short = append(p.short, test) }

func (p *pool) addLong(test func() error) { p.long = append(p.long, test) }

// flush runs the tests that were added, and waits for them. After an error it starts no more.
func (p *pool) flush() error {
	for _, test := range slices.Concat(p.long, p.short) {
		p.running.Go(func() error {
			if p.err() == nil {
				p.fail(test())
			}
			return nil
		})
	}
	p.long, p.short = nil, nil
	_ = p.running.Wait() // fail has each error
	return p.err()
}

func (p *pool) err() error {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return p.first
}

func (p *pool) fail(err error) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if err != nil && p.first == nil {
		p.first = err
		p.cancel()
	}
}
