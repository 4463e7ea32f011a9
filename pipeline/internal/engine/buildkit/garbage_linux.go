package buildkit

import (
	"context"
	"time"

	"github.com/moby/buildkit/client"
	"github.com/moby/buildkit/worker/base"
)

const (
	gibibyte = 1 << 30
	day      = 24 * time.Hour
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

// workerLayers are those of the embedded engine.
type workerLayers struct{ worker *base.Worker }

func (w workerLayers) prune(ctx context.Context, filters []string) error {
	return w.worker.Prune(ctx, nil, client.PruneInfo{Filter: filters})
}

// holds counts every layer, since the copies of mounts are pruned next.
func (w workerLayers) holds(ctx context.Context, _ []string) bool {
	held, _ := w.worker.DiskUsage(ctx, client.DiskUsageInfo{Filter: []string{"inuse"}}) // prune reports a failure
	return len(held) > 0
}
