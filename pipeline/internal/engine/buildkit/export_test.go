package buildkit

import (
	"context"
	"slices"
	"strings"
	"time"
)

// Layers returns the descriptions of the daemon's layers that hold text, sorted.
func (e *Engine) Layers(ctx context.Context, text string) (descriptions []string, err error) {
	layers, err := e.client.DiskUsage(ctx)
	for _, layer := range layers {
		if strings.Contains(layer.Description, text) {
			descriptions = append(descriptions, layer.Description)
		}
	}
	slices.Sort(descriptions)
	return descriptions, err
}

// SetHeartbeat lets a test lose a daemon in less than a minute.
func (e *Engine) SetHeartbeat(interval, timeout time.Duration) {
	e.heartbeat.interval, e.heartbeat.timeout = interval, timeout
}
