package app

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/build/output"
	"gdrstack/pipeline/internal/input/pinning"
	"gdrstack/pipeline/internal/input/project"
	"gdrstack/pipeline/internal/input/provision"
	"gdrstack/pipeline/internal/plan"
	"gdrstack/pipeline/internal/repo"
	"gdrstack/pipeline/internal/report"
	"gdrstack/pipeline/internal/spec"
)

// PublishStackOptions are the flags of gdrstack repo publish without a destination.
type PublishStackOptions struct {
	// From names the shards' output directories.
	From    []string
	KeyFile string
	// Unverified publishes the build whatever its last verify said.
	Unverified bool
}

// A PublishedStack says what happened at each destination that took the build.
type PublishedStack struct {
	Destinations []Published `json:"destinations"`
}

// Published is what happened at one destination.
type Published struct {
	To string `json:"to"`
	repo.Change
}

// PublishStack publishes a whole, locked build to the stack's destinations.
// When some of them fail, the result comes back beside the error.
func PublishStack(ctx context.Context, env Env, opt PublishStackOptions) (result *PublishedStack, err error) {
	p, err := env.project()
	if err != nil {
		return nil, err
	}
	places, err := destinations(p, opt.KeyFile)
	if err != nil {
		return nil, err
	}
	key, err := configuredKey(p, opt.KeyFile)
	if err != nil {
		return nil, err
	}
	outputs, err := env.readOutputs(opt.From)
	if err != nil {
		return nil, err
	}
	options := repo.Options{Key: key, Waiting: env.noteWaiting}
	err = env.withSession(ctx, p, sessionOptions{pinning: pinning.Options{Locked: true}}, func(session *provision.Session, planned *plan.Plan) error {
		locked, err := pinAll(ctx, session, planned, key)
		if err != nil {
			return err
		}
		if err := locked.Check(ctx, outputs, key); err != nil {
			return err
		}
		if !opt.Unverified {
			if err := env.checkBuildVerified(outputs, places); err != nil {
				return err
			}
		}
		scratch, err := session.Cache.TempDir()
		if err != nil {
			return err
		}
		source, err := oneRepo(ctx, outputs, filepath.Join(scratch, output.RepoDir), options)
		if err != nil {
			return err
		}
		env.warnOfLicenses(planned.Jobs)
		result, err = env.publishAll(ctx, source, places, options)
		return err
	})
	return result, err
}

// destinations returns the stack's, with their directories resolved and all that needs no network checked.
func destinations(loaded *project.Project, keyFile string) ([]spec.Destination, error) {
	places := slices.Clone(loaded.Stack.Publish)
	if len(places) == 0 {
		return nil, diag.At(diag.Pos{File: loaded.File}, "the stack names no place to publish to").
			WithFix("add publish: {to: s3://BUCKET/PREFIX}, or give a destination on the command line")
	}
	var errs diag.List
	check := func(pos diag.Pos, err error) {
		if bad := new(diag.Error); errors.As(err, &bad) {
			errs.Add(pos, "%s", bad.Message).Fix = bad.Fix
		} else if err != nil {
			errs.Add(pos, "%v", err)
		}
	}
	for i := range places {
		to, url := &places[i].To, places[i].URL
		if to.Value != "" && !strings.Contains(to.Value, "://") {
			to.Value = loaded.Path(to.Value)
			check(to.Pos, refuseKeyIn(to.Value, keyFile))
			if named := loaded.Stack.Sign.Key.Value; named != "" {
				check(to.Pos, refuseKeyIn(to.Value, loaded.Path(named)))
			}
		}
		_, err := repo.Open(to.Value, os.Getenv)
		check(to.Pos, err)
		if url.Value != "" {
			check(url.Pos, repo.CheckURL(url.Value))
		}
	}
	return places, errs.Err()
}

// oneRepo joins the shards' repositories in scratch, so that a destination gets the build in one revision.
func oneRepo(ctx context.Context, outputs report.Outputs, scratch string, opt repo.Options) (string, error) {
	var dirs []string
	for _, built := range outputs {
		if len(built.Packages()) > len(built.Tarballs) {
			dirs = append(dirs, filepath.Join(built.Dir, output.RepoDir))
		}
	}
	switch len(dirs) {
	case 0:
		return "", diag.Usage("the build has no deb or rpm to publish").WithFix("add one of them to formats in the stack")
	case 1:
		return dirs[0], nil
	}
	_, err := repo.Merge(ctx, scratch, dirs, opt)
	return scratch, err
}

// publishAll goes on after a destination that fails, since each stays whole by itself.
func (env Env) publishAll(ctx context.Context, source string, places []spec.Destination, opt repo.Options) (*PublishedStack, error) {
	result := &PublishedStack{Destinations: []Published{}}
	var failures []error
	for _, place := range places {
		opt.BaseURL = place.URL.Value
		change, err := publishTo(ctx, source, place, opt)
		if err != nil {
			failures = append(failures, fmt.Errorf("publishing to %s: %w", place.To.Value, err))
			continue
		}
		for _, warning := range change.Warnings {
			env.noticef("warning: %s", warning)
		}
		result.Destinations = append(result.Destinations, Published{place.To.Value, change})
	}
	return result, errors.Join(failures...)
}

func publishTo(ctx context.Context, source string, place spec.Destination, opt repo.Options) (repo.Change, error) {
	target, err := repo.Open(place.To.Value, os.Getenv)
	if err != nil {
		return repo.Change{}, err
	}
	return target.Publish(ctx, repo.InDir(source), place.Exact, opt)
}
