// Package publish copies a repository to a directory or to S3-compatible storage.
package publish

import (
	"context"
	"strings"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/repo"
	"gdrstack/pipeline/internal/repo/backend"
)

// Options say how a repository is published.
type Options struct {
	repo.Options
	// Exact makes the destination list just what the source does, whatever was rolled back or pruned there.
	Exact bool
	// Getenv reads the AWS_ variables, for an s3:// destination.
	Getenv func(string) string
}

// To adds the packages, snapshots, sources/ and attest/ of the repository in
// repoDir to the one at destination, which it creates if need be.
func To(ctx context.Context, repoDir, destination string, opt Options) (repo.Change, error) {
	source, err := Open(repoDir, opt.Getenv)
	if err != nil {
		return repo.Change{}, err
	}
	target, err := Open(destination, opt.Getenv)
	if err != nil {
		return repo.Change{}, err
	}
	return target.Receive(ctx, source, opt.Exact, opt.Options)
}

// Open returns the repository in a directory or at s3://BUCKET/PREFIX. It
// checks the location and the settings, and contacts nothing.
func Open(location string, getenv func(string) string) (*repo.Repo, error) {
	scheme, rest, isURL := strings.Cut(location, "://")
	switch {
	case location == "":
		return nil, diag.Usage("the repository's location is empty").WithFix("give a directory or s3://BUCKET/PREFIX")
	case !isURL:
		return repo.At(backend.NewDir(location)), nil
	case scheme != "s3":
		return nil, diag.Usage("a repository cannot be kept at a %s:// address", scheme).WithFix("give a directory or s3://BUCKET/PREFIX")
	}
	bucket, err := newBucket(rest, getenv)
	if err != nil {
		return nil, err
	}
	return repo.At(bucket), nil
}
