package container

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"strings"
	"time"

	"gdrstack/pipeline/internal/base/digest"
	"gdrstack/pipeline/internal/engine"
	"gdrstack/pipeline/internal/input/lock"
	"gdrstack/pipeline/internal/input/pinning"
	"gdrstack/pipeline/internal/input/pkgmgr"
	"gdrstack/pipeline/internal/plan"
	"gdrstack/pipeline/internal/plan/render"
	"gdrstack/pipeline/internal/spec"
)

const (
	packagesMount = "/inputs/packages"
	hostArch      = runtime.GOARCH
)

// A Layer is a set of packages, and the repositories that they came from.
type Layer struct {
	lock.Pin
	sources Sources
}

func (l Layer) lines() []string { return digest.Map(l.Packages, lock.Package.String) }

func today() string { return time.Now().UTC().Format("20060102T150405Z") }

// Extend pins the packages that installing names adds to a system. The package
// manager only chooses and downloads; they are installed from the cache, with
// no network, so that a lock or a bundle gives the same system again.
func (r *Runner) Extend(ctx context.Context, base *System, label string, names []string, sources Sources, log io.Writer) (*System, error) {
	if len(names) == 0 {
		return base, nil
	}
	label += " " + plan.Target(base.Axes)
	question, err := r.packagesQuestion(base, label, names, sources)
	if err != nil {
		return nil, err
	}
	pin, err := r.config.Pinner.Ask(question, func() (lock.Pin, error) {
		r.config.Fetcher.Noticef("choosing packages for %s", label)
		packages, err := r.choose(ctx, base, names, sources, log)
		if err != nil {
			err = fmt.Errorf("cannot get the packages for %s: %w", label, err)
		}
		return lock.Pin{Packages: packages, Date: today()}, err
	})
	if err != nil {
		return base, err
	}
	return base.With(Layer{pin, sources}), nil
}

// With returns the system with a layer on top.
func (y *System) With(layer Layer) *System {
	if len(layer.Packages) == 0 {
		return y
	}
	extended := *y
	extended.Layers = append(slices.Clone(y.Layers), layer)
	return &extended
}

// Pinned is Extend for a run that may not ask the network. It reports whether the packages are pinned already.
func (r *Runner) Pinned(base *System, label string, names []string, sources Sources) (*System, bool) {
	if len(names) == 0 {
		return base, true
	}
	question, err := r.packagesQuestion(base, label+" "+plan.Target(base.Axes), names, sources)
	pin, known := r.config.Pinner.Known(question)
	if err != nil || !known {
		return base, false
	}
	return base.With(Layer{pin, sources}), true
}

// A DownloadError is a package manager's failure, with what it printed.
type DownloadError struct {
	*engine.ExitError
	Output string
}

func (e *DownloadError) Unwrap() error { return e.ExitError }

// choose downloads what installing names adds to a system. If that fails, it tries with the unlisted files.
func (r *Runner) choose(ctx context.Context, base *System, names []string, sources Sources, log io.Writer) ([]lock.Package, error) {
	script, mounts, err := r.withFiles(ctx, base, sources.allFiles(), names)
	if err != nil {
		return nil, err
	}
	packages, err := r.download(ctx, base, sources, script, log, mounts...)
	if failed := new(DownloadError); !errors.As(err, &failed) || len(pkgmgr.Reasons(failed.Output)) == 0 {
		return packages, err
	}
	sources, found, findErr := r.withUnlisted(ctx, base, sources)
	if findErr != nil || !found {
		return nil, cmp.Or(findErr, err)
	}
	fmt.Fprintln(log, render.PhaseMark+"look in the vault by address")
	return r.download(ctx, base, sources, script, log, mounts...)
}

// packagesQuestion leaves the repositories' keys out of what the lock has: a package is pinned by its
// sha256, so a vendor's new key must not move it. The first release hashed them, and its locks still answer.
func (r *Runner) packagesQuestion(base *System, label string, names []string, sources Sources) (pinning.Question, error) {
	var errs []error
	withKeys := func(keys func(spec.Repo) []spec.RepoKey) digest.Request {
		repos, err := r.describe(sources, base, keys)
		errs = append(errs, err)
		request := digest.PackagesRequest{System: base.Key(), Names: names, Repos: repos, Prepare: base.Distro.Prepare.Select(sources.varsOr(base))}
		for _, file := range sources.allFiles() {
			request.Files = append(request.Files, file.SHA256)
		}
		return request
	}
	current := withKeys(nil)
	return pinning.Question{
		Input: lock.PackagesInput, Label: label, Request: withKeys(func(spec.Repo) []spec.RepoKey { return nil }),
		Earlier: []pinning.Earlier{{Request: current}, {Request: withKeys(r.config.Project.Catalog.Keys.Former)}},
		// With no lock, other keys mean that the packages are checked again.
		Cached: current,
	}, errs[0]
}

// download runs one of the manager's download scripts, and keeps what it saved.
func (r *Runner) download(ctx context.Context, system *System, sources Sources, script string, log io.Writer, mounts ...engine.Mount) (packages []lock.Package, err error) {
	command, err := r.Online(ctx, system, sources, log, script)
	if err != nil {
		return nil, err
	}
	command.Mounts = append(command.Mounts, mounts...)
	var output strings.Builder
	err = r.RunInTemp(ctx, system, "download packages", command, io.MultiWriter(log, &output), func(out *os.Root) error {
		index, err := out.ReadFile("index")
		if err != nil {
			return err
		}
		for line := range strings.Lines(string(index)) {
			fields := strings.Fields(line)
			if len(fields) != 4 {
				return fmt.Errorf("cannot read a downloaded package: %q", line)
			}
			file, err := out.Open(fields[3])
			if err != nil {
				return err
			}
			sum, err := r.config.Cache.PutBlob(file)
			if err = errors.Join(err, file.Close()); err != nil {
				return err
			}
			packages = append(packages, lock.Package{Name: fields[0], Version: fields[1], Arch: fields[2], SHA256: sum})
		}
		return nil
	})
	if exit := new(engine.ExitError); errors.As(err, &exit) {
		return nil, &DownloadError{exit, output.String()}
	}
	slices.SortFunc(packages, func(a, b lock.Package) int { return strings.Compare(a.Name+" "+a.Arch, b.Name+" "+b.Arch) })
	return packages, err
}
