package buildkit

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/moby/buildkit/client"
	"github.com/moby/buildkit/worker/base"

	"gdrstack/pipeline/internal/engine"
)

const (
	gibibyte      = 1 << 30
	day           = 24 * time.Hour
	pruneInterval = 20 * time.Second
)

// gcPolicy drops copies of mounts after two idle days and all else after thirty,
// and then the least recently used until the cache is within its share of the disk.
func gcPolicy(diskSize int64) []client.PruneInfo {
	return []client.PruneInfo{
		{Filter: []string{"type==" + string(client.UsageRecordTypeLocalSource)}, KeepDuration: 2 * day},
		{All: true, KeepDuration: 30 * day},
		{All: true, ReservedSpace: 4 * gibibyte, MaxUsedSpace: min(max(diskSize/5, 4*gibibyte), 40*gibibyte), MinFreeSpace: 5 * gibibyte},
	}
}

// A layerPruner removes the layers that Run commands leave: whole build trees that
// no step can use again, and that BuildKit would keep as cache. It tells them from the
// layers of setup commands by their descriptions, which hold the command's arguments.
type layerPruner struct {
	worker *base.Worker
	stop   context.CancelFunc
	loop   sync.WaitGroup

	mutex sync.Mutex
	// discard is true for the descriptions that only Run commands have had.
	discard map[string]bool
	// pending is true if a step has ended since the last prune.
	pending bool
}

func startLayerPruner(worker *base.Worker) *layerPruner {
	ctx, stop := context.WithCancel(context.Background())
	p := &layerPruner{worker: worker, stop: stop, discard: map[string]bool{}}
	p.loop.Go(func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(pruneInterval):
				if filters, pending := p.filters(); pending {
					_ = p.prune(filters) // close tries again, and reports.
				}
			}
		}
	})
	return p
}

func (p *layerPruner) add(step engine.Step) {
	describe := func(target string, command engine.Command) string {
		return fmt.Sprintf("mount %s from exec %s", target, strings.Join(command.Args, " "))
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.pending = true
	for _, command := range step.Setup {
		p.discard[describe("/", command)] = false
	}
	for _, target := range []string{"/", step.Output} {
		description := describe(target, step.Run)
		if _, known := p.discard[description]; !known && target != "" {
			p.discard[description] = true
		}
	}
}

func (p *layerPruner) filters() (filters []string, pending bool) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for description, discard := range p.discard {
		if discard {
			filters = append(filters, "description=="+strconv.Quote(description))
		}
	}
	pending, p.pending = p.pending, false
	return filters, pending
}

func (p *layerPruner) prune(filters []string) error {
	if len(filters) == 0 {
		return nil // No filter would mean everything.
	}
	return p.worker.Prune(context.Background(), nil, client.PruneInfo{Filter: filters})
}

func (p *layerPruner) close() error {
	p.stop()
	p.loop.Wait()
	p.awaitRelease()
	filters, _ := p.filters()
	return p.prune(filters)
}

// awaitRelease gives BuildKit a moment to let go of the last step's layers,
// which it does in the background.
func (p *layerPruner) awaitRelease() {
	for range 100 {
		held, err := p.worker.DiskUsage(context.Background(), client.DiskUsageInfo{Filter: []string{"inuse"}})
		if err != nil || len(held) == 0 {
			return
		}
		time.Sleep(20 * time.Millisecond)
	}
}
