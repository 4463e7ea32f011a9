package app

import (
	"context"
	"regexp"
	"time"

	"github.com/docker/go-units"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/base/disk"
	"gdrstack/pipeline/internal/cache"
	"gdrstack/pipeline/internal/cache/transfer"
	"gdrstack/pipeline/internal/input/fetch"
)

// A CacheAmount is a number of entries and their size.
type CacheAmount = cache.Amount

// CacheUsage is what a cache holds.
type CacheUsage struct {
	Dir   string      `json:"dir"`
	Bytes int64       `json:"bytes"`
	Kinds cache.Usage `json:"kinds"`
}

// MeasureCache says what the cache holds.
func MeasureCache(ctx context.Context, env Env) (usage CacheUsage, err error) {
	usage.Dir, err = env.withExistingCache(ctx, func(store *cache.Store) (err error) {
		usage.Kinds, err = store.Usage()
		return err
	})
	usage.Bytes = usage.Kinds.Bytes()
	return usage, err
}

// withExistingCache calls use only if there is a cache, so that looking never makes one.
func (env Env) withExistingCache(ctx context.Context, use func(*cache.Store) error) (dir string, err error) {
	if dir, err = env.cachePath(); err != nil {
		return "", err
	}
	if !cache.Exists(dir) {
		env.noticef("%s holds no cache", dir)
		return dir, nil
	}
	store, err := env.openCache(ctx)
	if err != nil {
		return "", err
	}
	defer store.Close()
	return dir, use(store)
}

// ImportOptions are the arguments of gdrstack cache import.
type ImportOptions struct {
	// From is a directory, a .tar bundle or oci://registry/repository:tag.
	From string
}

// ImportCache adds a bundle or an exported cache to the cache.
func ImportCache(ctx context.Context, env Env, opt ImportOptions) (summary transfer.Summary, err error) {
	if err := transfer.Check(opt.From); err != nil {
		return summary, err
	}
	user, err := loadSettings()
	if err != nil {
		return summary, err
	}
	store, err := env.openCache(ctx)
	if err != nil {
		return summary, err
	}
	defer store.Close()
	return transfer.Import(ctx, store, opt.From, fetch.New(store, user, fetch.Options{Notice: env.Notice}))
}

// PruneCacheOptions are the flags of gdrstack cache prune.
type PruneCacheOptions struct {
	// UnusedSince, if set, picks the entries that were last used before it.
	UnusedSince time.Time
	// MaxSize is a number and a unit, such as 50G, or empty.
	MaxSize     string
	All, DryRun bool
}

// PrunedCache says what pruning removed and left.
type PrunedCache struct {
	DryRun bool `json:"dry_run"`
	cache.Pruned
}

// PruneCache removes what was used least recently.
func PruneCache(ctx context.Context, env Env, opt PruneCacheOptions) (PrunedCache, error) {
	result := PrunedCache{DryRun: opt.DryRun}
	limits, err := opt.limits()
	if err != nil {
		return result, err
	}
	_, err = env.withExistingCache(ctx, func(store *cache.Store) (err error) {
		result.Pruned, err = store.Prune(limits)
		return err
	})
	if err == nil && result.InUse != (cache.Usage{}) {
		env.noticef("%s is in use by a running gdrstack, and stays", disk.FormatSize(result.InUse.Bytes()))
	}
	return result, err
}

// A size needs a unit: a bare 30, read as bytes, would empty the cache.
var cacheSizePattern = regexp.MustCompile(`(?i)^\d{1,6}(\.\d+)? ?([kmgt](i?b)?|b)$`)

func (opt PruneCacheOptions) limits() (cache.PruneOptions, error) {
	limits := cache.PruneOptions{UnusedSince: opt.UnusedSince, All: opt.All, DryRun: opt.DryRun}
	switch limited := !opt.UnusedSince.IsZero() || opt.MaxSize != ""; {
	case !limited && !opt.All:
		return limits, diag.Usage("cache prune needs a limit").WithFix("add --older-than 30d, --max-size 50G or --all")
	case limited && opt.All:
		return limits, diag.Usage("--all removes everything, so it takes no other limit").WithFix("leave out --all, or the limit")
	}
	if opt.MaxSize != "" {
		bytes, err := units.RAMInBytes(opt.MaxSize)
		if err != nil || !cacheSizePattern.MatchString(opt.MaxSize) {
			return limits, diag.Usage("--max-size %q is not a size", opt.MaxSize).WithFix("write a number and K, M, G or T, such as 50G")
		}
		limits.MaxBytes, limits.All = bytes, bytes == 0
	}
	return limits, nil
}
