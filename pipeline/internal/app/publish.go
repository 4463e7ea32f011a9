package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/build/output"
	"gdrstack/pipeline/internal/input/project"
	"gdrstack/pipeline/internal/pkgfmt/sign"
	"gdrstack/pipeline/internal/repo"
	"gdrstack/pipeline/internal/report"
	"gdrstack/pipeline/internal/spec"
)

// PublishOptions are the flags and the argument of gdrstack repo publish.
type PublishOptions struct {
	RepoWriteOptions
	// To is the destination. Without one, those of the stack are used.
	To string
	// Exact makes To list just what is published.
	Exact bool
	// From names the shards' output directories.
	From []string
	// Unchecked publishes a build that failed, is partial, or does not match the lock or the key.
	Unchecked bool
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

// A publication is what is to be published, and where.
type publication struct {
	places []spec.Destination
	key    *sign.Key
	// outputs hold the build. They are empty for a repository that is no build's.
	outputs report.Outputs
	// project is the build's stack, or nil if that is not at hand.
	project *project.Project
	// source is the repository to publish. If it is empty, the outputs' repositories are.
	source string
}

// Publish publishes a build or a repository, after the same checks however the destination is named.
// When some destinations fail, the result comes back beside the error.
func Publish(ctx context.Context, env Env, opt PublishOptions) (*PublishedStack, error) {
	gather := env.forDestination
	if opt.To == "" {
		gather = env.forStack
	}
	pub, err := gather(ctx, opt)
	if err != nil {
		return nil, err
	}
	if err := env.checkPublication(ctx, pub, opt); err != nil {
		return nil, err
	}
	options := env.repoOptions(opt.RepoWriteOptions, pub.key)
	if pub.source == "" {
		scratch, release, err := env.scratchFor(ctx, pub.outputs)
		if err != nil {
			return nil, err
		}
		defer release()
		if pub.source, err = oneRepo(ctx, pub.outputs, filepath.Join(scratch, output.RepoDir), pub.key); err != nil {
			return nil, err
		}
	}
	return env.publishAll(ctx, pub.source, pub.places, options, opt.To == "")
}

// forStack takes the build in the output directory, or its shards, to the stack's destinations.
func (env Env) forStack(_ context.Context, opt PublishOptions) (pub publication, err error) {
	if pub.project, err = env.project(); err != nil {
		return pub, err
	}
	if pub.places, err = destinations(pub.project, opt.KeyFile); err != nil {
		return pub, err
	}
	if pub.key, err = configuredKey(pub.project, opt.KeyFile); err != nil {
		return pub, err
	}
	pub.outputs, err = env.readOutputs(opt.From)
	return pub, err
}

// forDestination takes a repository or shards to a destination on the command line, and finds the build and
// the stack behind them, if there are any.
func (env Env) forDestination(ctx context.Context, opt PublishOptions) (pub publication, err error) {
	pub.places = []spec.Destination{{To: spec.Text{Value: opt.To}, URL: spec.Text{Value: opt.URL}, Exact: opt.Exact}}
	if len(opt.From) > 0 {
		pub.outputs, err = env.readOutputs(opt.From)
	} else {
		pub.source = env.repoLocation(opt.Repo)
		if out, found, unread := outputOf(ctx, pub.source); found {
			pub.outputs = report.Outputs{out}
		} else if !opt.Unchecked {
			err = orUnchecked(unread)
		}
	}
	if err != nil {
		return pub, err
	}
	if pub.project, err = env.stackOf(pub.outputs); err != nil && !opt.Unchecked {
		return pub, orUnchecked(err)
	}
	keyFiles := []string{opt.KeyFile}
	if pub.project == nil {
		pub.key, err = sign.FromSettings(opt.KeyFile, os.Getenv)
	} else if pub.key, err = configuredKey(pub.project, opt.KeyFile); pub.project.Stack.Sign.Key.Value != "" {
		keyFiles = append(keyFiles, pub.project.Path(pub.project.Stack.Sign.Key.Value))
	}
	for _, file := range keyFiles {
		err = cmp.Or(err, refuseKeyIn(opt.To, file))
		if pub.source != "" {
			err = cmp.Or(err, refuseKeyIn(pub.source, file))
		}
	}
	return pub, err
}

// stackOf returns the stack that a build was made from, or nil if the stack file is absent or another's.
func (env Env) stackOf(outputs report.Outputs) (*project.Project, error) {
	_, err := os.Stat(env.StackFile)
	if len(outputs) == 0 || env.Project == nil && env.StackOptional && errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	p, err := env.project()
	if err != nil || p.Stack.Name.Value != outputs[0].Stack {
		return nil, err
	}
	return p, nil
}

// scratchFor returns a directory in which shards can be joined. One output needs none.
func (env Env) scratchFor(ctx context.Context, outputs report.Outputs) (dir string, release func(), err error) {
	if len(outputs) < 2 {
		return "", func() {}, nil
	}
	store, err := env.openCache(ctx)
	if err != nil {
		return "", nil, err
	}
	if dir, err = store.TempDir(); err != nil {
		store.Close()
		return "", nil, err
	}
	return dir, func() { store.Close() }, nil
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
		if to.Value != "" && !isAddress(to.Value) {
			to.Value = loaded.Path(to.Value)
			check(to.Pos, refuseKeyIn(to.Value, keyFile))
			if named := loaded.Stack.Sign.Key.Value; named != "" {
				check(to.Pos, refuseKeyIn(to.Value, loaded.Path(named)))
			}
		}
		_, err := openRepo(to.Value)
		check(to.Pos, err)
		if url.Value != "" {
			check(url.Pos, repo.CheckURL(url.Value))
		}
	}
	return places, errs.Err()
}

// oneRepo joins the shards' repositories in scratch, so that a destination gets the build in one revision.
func oneRepo(ctx context.Context, outputs report.Outputs, scratch string, key *sign.Key) (string, error) {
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
	// What is missing here may be at the destination, which makes the check.
	_, err := repo.Merge(ctx, scratch, dirs, repo.Options{Key: key, AllowBroken: true})
	return scratch, err
}

// publishAll goes on after a destination that fails, since each stays whole by itself.
func (env Env) publishAll(ctx context.Context, source string, places []spec.Destination, opt repo.Options, several bool) (*PublishedStack, error) {
	from, err := openRepo(source)
	if err != nil {
		return nil, err
	}
	result := &PublishedStack{Destinations: []Published{}}
	var failures []error
	for _, place := range places {
		opt.BaseURL = place.URL.Value
		var change repo.Change
		target, err := openRepo(place.To.Value)
		if err == nil {
			change, err = target.Publish(ctx, from, place.Exact, opt)
		}
		if err != nil && !several {
			return nil, err
		} else if err != nil {
			failures = append(failures, fmt.Errorf("publishing to %s: %w", place.To.Value, err))
			continue
		}
		env.warnOfChange(change)
		result.Destinations = append(result.Destinations, Published{place.To.Value, change})
	}
	return result, errors.Join(failures...)
}
