package app

import (
	"context"
	"os"
	"slices"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/input/project"
	"gdrstack/pipeline/internal/repo"
)

// published is where a rehearsed upgrade starts.
type published struct {
	location string
	// repo is nil if no upgrade was asked for, or if there is nothing to upgrade from.
	repo *repo.Repo
	// empty says that nothing is published there yet. A fresh node is then what a site will meet.
	empty bool
}

// openPublished opens the repository that an upgrade starts from. A place with no repository is taken for
// a typing mistake, unless the stack publishes there or it is an empty directory.
func openPublished(ctx context.Context, p *project.Project, opt VerifyOptions) (published, error) {
	var places []string
	for _, place := range p.Stack.Publish {
		places = append(places, locationOf(p, place))
	}
	location := opt.UpgradeFrom
	switch {
	case opt.Upgrade && location != "":
		return published{}, diag.Usage("an upgrade starts from one repository").WithFix("give --upgrade or --upgrade-from, not both")
	case opt.Upgrade && len(places) == 0:
		return published{}, diag.At(diag.Pos{File: p.File}, "the stack names no place to publish to, so there is none to upgrade from").
			WithFix("add publish: {to: s3://BUCKET/PREFIX}, or name a repository with --upgrade-from")
	case opt.Upgrade:
		location = places[0]
	case location == "":
		return published{}, nil
	}
	source, err := openRepo(location)
	if err != nil {
		return published{}, err
	}
	if exists, err := source.Exists(ctx); exists || err != nil {
		return published{location: location, repo: source}, err
	}
	if isEmptyDir(location) || slices.ContainsFunc(places, func(place string) bool { return samePlace(place, location) }) {
		return published{location: location, empty: true}, nil
	}
	return published{}, diag.Usage("there is no repository at %s to upgrade from", location).
		WithFix("check the address; before a first publish, name it under publish in the stack, or give an empty directory")
}

func (from published) skip() Check {
	return Check{
		Node: "every node", Check: "upgrade", Passed: true, Skipped: true,
		Detail: "nothing is published at " + from.location + " yet, so the nodes were installed afresh",
	}
}

func isEmptyDir(dir string) bool {
	entries, err := os.ReadDir(dir)
	return err == nil && len(entries) == 0
}
