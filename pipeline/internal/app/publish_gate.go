package app

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/build/output"
	"gdrstack/pipeline/internal/repo"
	"gdrstack/pipeline/internal/report"
	"gdrstack/pipeline/internal/spec"
)

const orUnverified = ", or go on with --unverified"

// checkBuildVerified refuses a build whose last verify failed, or that lacks a pass which a destination requires.
func (env Env) checkBuildVerified(outputs report.Outputs, places []spec.Destination) error {
	var errs diag.List
	required := requiredBy(places)
	for _, out := range outputs {
		if out.Verify.Failing() {
			errs = append(errs, refuseFailed(out))
			continue
		}
		// CI may run more shards than the stack has jobs for.
		if len(required) == 0 || len(out.Packages()) == 0 {
			continue
		}
		if err := checkRequired(out, required); err != nil {
			errs = append(errs, err)
		} else if skipped := out.Verify.Count(report.Skipped); skipped > 0 {
			env.noticef("warning: verify skipped %s of the build in %s; %s says why",
				report.Counted(skipped, "check"), out.Dir, filepath.Join(out.Dir, report.HTMLFile))
		}
	}
	return errs.Err()
}

func requiredBy(places []spec.Destination) (required []spec.Text) {
	for _, place := range places {
		required = append(required, place.Require...)
	}
	return required
}

func refuseFailed(out report.Output) *diag.Error {
	var failed []string
	for _, check := range out.Verify.Results {
		if !check.Passed {
			failed = append(failed, check.Node+": "+check.Title())
		}
	}
	detail := ""
	if len(failed) > 0 {
		detail = ":" + diag.Below(diag.Some(failed, 5))
	}
	command := strings.Join(append([]string{"gdrstack verify"}, out.Verify.MustRepeat()...), " --")
	// A stack that publishes nowhere cannot take the shorter flag.
	command = strings.Replace(command, "--upgrade", "--upgrade-from REPOSITORY", 1)
	return diag.Usage("the last verify of the build in %s %s%s", out.Dir, out.Verify.Outcome(), detail).
		WithFix("see %s, and have %s pass"+orUnverified, filepath.Join(out.Dir, report.HTMLFile), command)
}

func checkRequired(out report.Output, required []spec.Text) *diag.Error {
	// One run must have all of them, since only the last is on record.
	command := "gdrstack verify"
	for _, test := range required {
		if flag := " --" + test.Value; test.Value != spec.AnyVerify && !strings.Contains(command, flag) {
			command += flag
		}
	}
	last, pos := out.Verify, required[0].Pos
	switch {
	case last == nil || last.Build != out.Digest():
		return diag.At(pos, "the build in %s has not been verified", out.Dir).WithFix("run %s"+orUnverified, command)
	case last.Partial:
		return diag.At(pos, "the last verify of the build in %s took only a part of it", out.Dir).WithFix("run %s without --only"+orUnverified, command)
	}
	for _, test := range required {
		if slices.Contains(spec.WholeNodeTests, test.Value) && !out.HasEveryJob() {
			return diag.At(test.Pos, "%s holds only a part of the stack, and verify --%s needs whole nodes", out.Dir, test.Value).
				WithFix("build the whole stack, from the shards' caches if there are any, and run %s"+orUnverified, command)
		}
		if test.Value != spec.AnyVerify && !slices.Contains(last.Asked.Names(), test.Value) {
			return diag.At(test.Pos, "the last verify of the build in %s ran without --%s", out.Dir, test.Value).WithFix("run %s"+orUnverified, command)
		}
	}
	return nil
}

// checkSourcesVerified is checkBuildVerified for repositories and a destination from the command line. A source that is
// no build's has no record. It may be merged or promoted, but not published to a place that requires a pass.
func (env Env) checkSourcesVerified(ctx context.Context, opt RepoWriteOptions, sources []string, to string, publishing bool) error {
	if opt.Unverified {
		return nil
	}
	var outputs report.Outputs
	for _, source := range sources {
		out, found, err := outputOf(ctx, source)
		if err != nil {
			return errors.Join(err, diag.Usage("cannot tell whether the build of %s was verified", source).WithFix("build again"+orUnverified))
		} else if found {
			outputs = append(outputs, out)
		}
	}
	if len(outputs) == 0 && !publishing {
		return nil
	}
	places, err := env.stackPlaces(to)
	if err != nil {
		return err
	}
	if required := requiredBy(places); len(required) > 0 && len(outputs) == 0 {
		return diag.At(required[0].Pos, "%s takes only verified builds, and %s is not a build's repository", to, sources[0]).
			WithFix("publish the build's output, or its shards with --from" + orUnverified)
	}
	return env.checkBuildVerified(outputs, places)
}

// stackPlaces returns the stack's entries for a destination. The commands that name one need no stack,
// so one that does not load stops them only if it may hold a requirement.
func (env Env) stackPlaces(to string) ([]spec.Destination, error) {
	p, err := env.project()
	if err == nil {
		return slices.DeleteFunc(slices.Clone(p.Stack.Publish), func(place spec.Destination) bool { return !samePlace(locationOf(p, place), to) }), nil
	}
	text, readErr := os.ReadFile(env.StackFile)
	// Without its zero bytes, the key reads the same in UTF-16.
	mayRequire := strings.Contains(strings.ToLower(strings.ReplaceAll(string(text), "\x00", "")), "requir")
	if readErr == nil && !mayRequire || env.StackOptional && errors.Is(readErr, fs.ErrNotExist) {
		return nil, nil
	}
	return nil, errors.Join(err, diag.Usage("cannot tell what the stack requires of a build").WithFix("correct the stack file"+orUnverified))
}

// outputOf returns the build whose repository is at a location, or was frozen there as a snapshot.
func outputOf(ctx context.Context, location string) (out report.Output, found bool, err error) {
	if isAddress(location) {
		return out, false, nil
	}
	// Either a link leads to the output, or the output's repository is a link.
	for _, dir := range []string{filepath.Clean(location), realPath(location)} {
		snapshot := filepath.Base(filepath.Dir(dir)) == "snapshots"
		if snapshot {
			dir = filepath.Dir(filepath.Dir(dir))
		}
		out.Dir = filepath.Dir(dir)
		if _, err := os.Stat(filepath.Join(out.Dir, report.File)); filepath.Base(dir) != output.RepoDir || errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if out.Report, err = report.Read(out.Dir); err != nil || !snapshot {
			return out, err == nil, err
		}
		listed, err := repo.InDir(location).List(ctx, "")
		return out, err == nil && len(output.Unlisted(out.Report, listed)) == 0, nil // the command reports a snapshot that cannot be read
	}
	return out, false, nil
}
