// Package publish holds the old names of repo.Open and Repo.Publish.
//
// SHIM: use repo.Open and Repo.Publish
package publish

import (
	"context"

	"gdrstack/pipeline/internal/repo"
)

// Options say how a repository is published.
type Options struct {
	repo.Options
	Exact  bool
	Getenv func(string) string
}

// To opens both repositories and publishes the first to the second.
func To(ctx context.Context, repoDir, destination string, opt Options) (repo.Change, error) {
	source, err := repo.Open(repoDir, opt.Getenv)
	if err != nil {
		return repo.Change{}, err
	}
	target, err := repo.Open(destination, opt.Getenv)
	if err != nil {
		return repo.Change{}, err
	}
	return target.Publish(ctx, source, opt.Exact, opt.Options)
}

// Open is repo.Open.
func Open(location string, getenv func(string) string) (*repo.Repo, error) {
	return repo.Open(location, getenv)
}
