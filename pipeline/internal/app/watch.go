package app

import (
	"context"
	"os"
	"runtime"
	"slices"

	"gdrstack/pipeline/internal/input/provision"
	"gdrstack/pipeline/internal/watch"
)

// WatchOptions are the flags of gdrstack watch.
type WatchOptions struct {
	// Update writes new releases into the stack file, and latest kernels into the lock.
	Update bool
}

// A Release is a version that a vendor's index has and the stack lacks.
type Release = watch.Release

// A Wait is a kernel or a driver that nodes hold back.
type Wait = watch.Wait

// A WatchFailure is an index that could not be read.
type WatchFailure = watch.Failure

// Watched is what is new, and the files that were updated.
type Watched struct {
	*watch.News
	Updated []string
}

// HasNew reports whether there is a release that an update would take.
func (w *Watched) HasNew() bool {
	return slices.ContainsFunc(w.Releases, func(r Release) bool { return r.Status == watch.New })
}

// Watch reads the vendors' indexes. When one is down, what the others have comes back beside the error.
func Watch(ctx context.Context, env Env, opt WatchOptions) (*Watched, error) {
	p, err := env.project()
	if err != nil {
		return nil, err
	}
	user, err := loadSettings()
	if err != nil {
		return nil, err
	}
	store, err := env.openCache(ctx)
	if err != nil {
		return nil, err
	}
	defer store.Close()
	// A session's fetcher knows the stack's mirrors and the default ones.
	fetcher := provision.Open(p, provision.Options{Cache: store, Settings: user, Engine: env.starter(Engines{}, store), Notice: env.Notice}).Fetcher
	news, err := watch.Check(ctx, p, watch.Options{Fetcher: fetcher, Arch: runtime.GOARCH, GitHubToken: os.Getenv(watch.TokenVariable)})
	if err != nil {
		return nil, err
	}
	for _, failure := range news.Unchecked {
		env.noticef("cannot tell whether nodes hold back a %s: %s", failure.Watch, failure.Error)
	}
	if !opt.Update {
		return &Watched{News: news}, news.Err()
	}
	updated, err := news.Update()
	return &Watched{news, updated}, err
}
