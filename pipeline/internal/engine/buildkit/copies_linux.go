package buildkit

import (
	"cmp"
	"context"
	"encoding/base64"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/moby/buildkit/client"
	"github.com/moby/buildkit/worker/base"
)

// pruneCopies removes the engine's copies of mounts that no later step can use: all but the
// newest of each, and those whose original is gone. Steps that run at once each make their own.
func pruneCopies(ctx context.Context, worker *base.Worker) error {
	copies, err := worker.DiskUsage(ctx, client.DiskUsageInfo{Filter: []string{"type==" + string(client.UsageRecordTypeLocalSource)}})
	if err != nil {
		return err
	}
	lastUse := func(c *client.UsageInfo) time.Time { return *cmp.Or(c.LastUsedAt, &c.CreatedAt) }
	slices.SortFunc(copies, func(a, b *client.UsageInfo) int { return lastUse(b).Compare(lastUse(a)) })
	var filters []string
	seen := map[string]bool{}
	for _, c := range copies {
		original, known := originalOf(strings.TrimPrefix(c.Description, "local source for "))
		if _, err := os.Lstat(original); !known || seen[original] || filepath.IsAbs(original) && err != nil {
			filters = append(filters, "id=="+c.ID)
		}
		seen[original] = true
	}
	if len(filters) == 0 {
		return nil // No filter would mean everything.
	}
	return worker.Prune(ctx, nil, client.PruneInfo{Filter: filters})
}

// originalOf undoes sourceName.
func originalOf(name string) (original string, known bool) {
	_, encoded, found := strings.Cut(name, ".")
	decoded, err := base64.RawURLEncoding.DecodeString(encoded)
	return string(decoded), found && err == nil
}
