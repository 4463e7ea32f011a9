package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/build"
	"gdrstack/pipeline/internal/input/project"
	"gdrstack/pipeline/internal/input/provision"
	"gdrstack/pipeline/internal/plan"
	"gdrstack/pipeline/internal/repo"
	"gdrstack/pipeline/internal/repo/publish"
	"gdrstack/pipeline/internal/report"
	"gdrstack/pipeline/internal/spec"
)

func fromFlag(command *cobra.Command, dirs *[]string) {
	command.Flags().StringArrayVar(dirs, "from", nil, "a shard's output directory, or one that holds several (default: the output directory)")
}

func (a *app) readOutputs(from []string) (report.Outputs, error) {
	if len(from) > 0 {
		return report.ReadOutputs(from...)
	}
	r, err := report.Read(a.outDir)
	return report.Outputs{{Dir: a.outDir, Report: r}}, err
}

// orFromStack lets the publish command run without a destination, on those of the stack.
func (r *repoApp) orFromStack(command *cobra.Command) *cobra.Command {
	var from []string
	fromFlag(command, &from)
	toOne := command.RunE
	command.RunE = func(command *cobra.Command, args []string) error {
		if len(args) > 0 && len(from) > 0 {
			return diag.Usage("--from is for the stack's destinations").WithFix("leave out the destination, or give a repository with --repo")
		} else if len(args) > 0 {
			return toOne(command, args)
		}
		for _, flag := range []string{"repo", "name", "url", "exact"} {
			if command.Flags().Changed(flag) {
				return diag.Usage("--%s needs a destination on the command line", flag).WithFix("give one, or leave the flag out to follow publish in the stack")
			}
		}
		return r.publishStack(command.Context(), from)
	}
	return command
}

// published is what happened at one destination.
type published struct {
	To string `json:"to"`
	repo.Change
}

func (r *repoApp) publishStack(ctx context.Context, from []string) error {
	loaded, err := project.Load(r.stackFile)
	if err != nil {
		return err
	}
	places, err := r.destinations(loaded)
	if err != nil {
		return err
	}
	key, err := build.ConfiguredKey(loaded, r.keySettings(r.keyFile))
	if err != nil {
		return err
	}
	outputs, err := r.readOutputs(from)
	if err != nil {
		return err
	}
	opt := repo.Options{Key: key, Waiting: r.noteWait}
	return r.withSession(ctx, provision.Options{Locked: true}, false, func(session *provision.Session, planned *plan.Plan) error {
		scratch, err := session.Store.TempDir()
		if err != nil {
			return err
		}
		defer os.RemoveAll(scratch)
		locked, err := build.Prepare(ctx, session, planned, build.Options{Out: scratch, Key: key, KeyConfigured: true})
		if err != nil {
			return err
		}
		if err := locked.Unpinned(); err != nil {
			return err
		}
		if err := locked.CheckRelease(ctx, outputs); err != nil {
			return err
		}
		source, err := oneRepo(ctx, outputs, filepath.Join(scratch, build.RepoDir), opt)
		if err != nil {
			return err
		}
		r.warnOfLicenses(planned.Jobs)
		return r.publishAll(ctx, source, places, opt)
	})
}

// destinations returns the stack's, with their directories resolved and all that needs no network checked.
func (r *repoApp) destinations(loaded *project.Project) ([]spec.Destination, error) {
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
			check(to.Pos, refuseKeyIn(to.Value, r.keyFile))
			if named := loaded.Stack.Sign.Key.Value; named != "" {
				check(to.Pos, refuseKeyIn(to.Value, loaded.Path(named)))
			}
		}
		_, err := publish.Open(to.Value, os.Getenv)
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
	for _, output := range outputs {
		if len(output.Packages()) > len(output.Tarballs) {
			dirs = append(dirs, filepath.Join(output.Dir, build.RepoDir))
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
func (r *repoApp) publishAll(ctx context.Context, source string, places []spec.Destination, opt repo.Options) error {
	done := []published{}
	var failures []error
	for _, place := range places {
		opt.BaseURL = place.URL.Value
		change, err := publish.To(ctx, source, place.To.Value, publish.Options{Options: opt, Exact: place.Exact, Getenv: os.Getenv})
		if err != nil {
			failures = append(failures, fmt.Errorf("publishing to %s: %w", place.To.Value, err))
			continue
		}
		r.noteWarnings(change)
		done = append(done, published{place.To.Value, change})
	}
	result := struct {
		Destinations []published `json:"destinations"`
	}{done}
	return errors.Join(append(failures, show(r.app, result, func(w io.Writer) {
		for _, one := range done {
			fmt.Fprintf(w, "%s: %d added, %d unlisted; the repository is at revision @%d\n", one.To, len(one.Added), len(one.Removed), one.Revision)
		}
	}))...)
}

// warnOfLicenses names the components that not everyone may be given.
func (a *app) warnOfLicenses(jobs []*plan.Job) {
	var labels []string
	for _, job := range jobs {
		if build.LimitsRedistribution(job) {
			labels = append(labels, plan.Label(job.Recipe.Name, job.Version))
		}
	}
	slices.Sort(labels)
	for _, label := range slices.Compact(labels) {
		a.note("warning: the licence of %s limits redistribution; read it before others can reach this destination", label)
	}
}
