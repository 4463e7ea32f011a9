package app

import (
	"testing"

	"gdrstack/pipeline/internal/cache"
)

func TestCachePruneSizes(t *testing.T) {
	for size, want := range map[string]cache.PruneOptions{
		"50GiB": {MaxBytes: 50 << 30},
		"0.5g":  {MaxBytes: 1 << 29},
		"0B":    {All: true},
	} {
		if got, err := (PruneCacheOptions{MaxSize: size}).limits(); err != nil || got != want {
			t.Errorf("%q: got %+v, %v", size, got, err)
		}
	}
	for _, size := range []string{"50", "-1G", "99999999999T"} {
		if _, err := (PruneCacheOptions{MaxSize: size}).limits(); err == nil {
			t.Errorf("%q was accepted", size)
		}
	}
}
