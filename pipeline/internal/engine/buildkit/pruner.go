package buildkit

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/moby/buildkit/client"

	"gdrstack/pipeline/internal/engine"
)

const (
	pruneInterval = 20 * time.Second
	// filtersPerCall keeps a request within gRPC's limit, as each filter holds a whole script.
	filtersPerCall = 16
)

// A layerStore is a daemon's cache. Its methods take BuildKit's filters, of which a layer must match one.
type layerStore interface {
	prune(ctx context.Context, filters []string) error
	// holds reports whether the daemon has yet to let go of such layers.
	holds(ctx context.Context, filters []string) bool
}

// remoteLayers are those of a separate daemon, which may be serving others too.
type remoteLayers struct{ *heartbeat }

// prune goes by ids, since Docker 26 matches a description only when it lists layers.
func (r remoteLayers) prune(ctx context.Context, filters []string) error {
	layers, err := r.list(ctx, filters)
	if len(layers) == 0 {
		return err
	}
	var ids []string
	for _, layer := range layers {
		ids = append(ids, "id=="+layer.ID)
	}
	return r.during(ctx, func(ctx context.Context) error { return r.client.Prune(ctx, nil, client.WithFilter(ids)) })
}

func (r remoteLayers) holds(ctx context.Context, filters []string) bool {
	layers, _ := r.list(ctx, filters) // with no answer, there is nothing to wait for
	return slices.ContainsFunc(layers, func(layer *client.UsageInfo) bool { return layer.InUse })
}

func (r remoteLayers) list(ctx context.Context, filters []string) (layers []*client.UsageInfo, err error) {
	if r.lost.Load() {
		return nil, engine.ErrLost
	}
	err = r.during(ctx, func(ctx context.Context) (err error) {
		layers, err = r.client.DiskUsage(ctx, client.WithFilter(filters))
		return err
	})
	return layers, err
}

// A layerPruner removes the layers that Run commands leave: whole build trees that
// no step can use again, and that BuildKit would keep as cache. It tells them from the
// layers of setup commands by their descriptions, which hold the command's arguments.
type layerPruner struct {
	layers layerStore
	stop   context.CancelFunc
	loop   sync.WaitGroup

	mutex sync.Mutex
	// discard is true for the descriptions that only Run commands have had.
	discard map[string]bool
	// pending is true if a step has ended since the last prune.
	pending bool
}

func startLayerPruner(layers layerStore) *layerPruner {
	ctx, stop := context.WithCancel(context.Background())
	p := &layerPruner{layers: layers, stop: stop, discard: map[string]bool{}}
	p.loop.Go(func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(pruneInterval):
				if filters, pending := p.filters(); pending {
					_ = p.prune(ctx, filters) // close tries again, and reports.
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

// prune makes no call without a filter, which would mean everything.
func (p *layerPruner) prune(ctx context.Context, filters []string) error {
	for some := range slices.Chunk(filters, filtersPerCall) {
		if err := p.layers.prune(ctx, some); err != nil {
			return err
		}
	}
	return nil
}

func (p *layerPruner) close() error {
	p.stop()
	p.loop.Wait()
	ctx := context.Background()
	filters, _ := p.filters()
	// BuildKit lets go of the last step's layers in the background.
	deadline := time.Now().Add(2 * time.Second)
	for some := range slices.Chunk(filters, filtersPerCall) {
		for time.Now().Before(deadline) && p.layers.holds(ctx, some) {
			time.Sleep(20 * time.Millisecond)
		}
	}
	return p.prune(ctx, filters)
}
