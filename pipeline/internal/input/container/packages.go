package container

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/base/digest"
	"gdrstack/pipeline/internal/engine"
	"gdrstack/pipeline/internal/input/fetch"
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

// step returns a step on the system, with every file of it fetched and checked.
func (r *Runner) step(ctx context.Context, system *System, log io.Writer) (step engine.Step, err error) {
	step = engine.Step{Arch: system.Axes[spec.ArchAxis], Output: render.OutDir}
	if step.Root, err = r.RootArchive(ctx, system, log); err != nil {
		return step, err
	}
	for i, layer := range system.Layers {
		below := *system
		below.Layers = system.Layers[:i]
		content := digest.List(layer.lines())
		dir, err := r.packageDirs.Do(content, func() (string, error) { return r.gather(ctx, &below, layer, log) })
		if err != nil {
			return step, err
		}
		install := Shell(render.Script(r.config.Project.Catalog, system.vars, system.Manager.InstallFiles(packagesMount)))
		install.Mounts = []engine.Mount{{Source: dir, Target: packagesMount, Content: content}}
		step.Setup = append(step.Setup, install)
	}
	return step, nil
}

// gather returns a directory that holds a layer's package files.
func (r *Runner) gather(ctx context.Context, below *System, layer Layer, log io.Writer) (string, error) {
	if err := r.restore(ctx, below, layer, log); err != nil {
		return "", err
	}
	dir, err := r.config.Cache.TempDir()
	if err != nil {
		return "", err
	}
	for _, pkg := range layer.Packages {
		blob, err := r.config.Cache.Blob(pkg.SHA256)
		if err != nil {
			return "", fmt.Errorf("the package %s %s: %w", pkg.Name, pkg.Version, err)
		}
		if err := os.Link(blob, filepath.Join(dir, pkg.SHA256+"."+below.Manager.Format())); err != nil {
			return "", err
		}
	}
	return dir, nil
}

// restore downloads the pinned packages that the cache lacks: from their
// repositories, then from the distro's vaults, and last by their addresses there.
func (r *Runner) restore(ctx context.Context, below *System, layer Layer, log io.Writer) error {
	missing := func() []lock.Package {
		return slices.DeleteFunc(slices.Clone(layer.Packages), func(pkg lock.Package) bool { return r.hasWhole(pkg.SHA256) })
	}
	for _, file := range layer.sources.allFiles() {
		if _, err := r.Fetch(ctx, file); err != nil {
			return err
		}
	}
	attempts := []Sources{layer.sources}
	if len(below.Distro.Vaults) > 0 {
		withVaults := layer.sources
		withVaults.vaultsAt = &layer.Pin
		attempts = append(attempts, withVaults)
	}
	var cause error
	try := func(sources Sources) error {
		if len(missing()) == 0 || ctx.Err() != nil {
			return ctx.Err()
		}
		var got []lock.Package
		got, cause = r.download(ctx, below, sources, below.Manager.DownloadExact(render.OutDir, layer.Packages), log)
		for _, want := range missing() {
			if i := slices.IndexFunc(got, func(pkg lock.Package) bool { return pkg.Name == want.Name && pkg.Version == want.Version }); i >= 0 {
				return fmt.Errorf("wrong checksum for the package %s %s: it has sha256 %s, and %s is pinned", want.Name, want.Version, got[i].SHA256, want.SHA256)
			}
		}
		return nil
	}
	for _, sources := range attempts {
		if err := try(sources); err != nil {
			return err
		}
	}
	if len(missing()) > 0 && below.Manager.Format() == "rpm" && !r.config.Offline {
		if err := r.fetchByAddress(ctx, below, layer, missing()); err != nil {
			return errors.Join(cause, err)
		}
		// dnf downloads all of a layer or none, so it must see the packages that are here already.
		last := attempts[len(attempts)-1]
		for _, pkg := range layer.Packages {
			if r.hasWhole(pkg.SHA256) {
				last.unlisted = append(last.unlisted, pkg.SHA256)
			}
		}
		if len(last.unlisted) > 0 {
			if err := try(last); err != nil {
				return err
			}
		}
	}
	var names []string
	for _, pkg := range missing() {
		names = append(names, pkg.Name+" "+pkg.Version)
	}
	if len(names) == 0 {
		return nil
	}
	gone := fmt.Errorf("cannot get these pinned packages: %s", strings.Join(names, ", "))
	return errors.Join(cause, diag.WithFix(gone, "import a bundle that has them with gdrstack cache import, or move on with gdrstack lock --update %q", layer.Label()))
}

func (src Sources) allFiles() []fetch.File {
	files := slices.Clone(src.files)
	for _, other := range src.Others {
		for _, file := range other.allFiles() {
			if !slices.Contains(files, file) {
				files = append(files, file)
			}
		}
	}
	return files
}

// withFiles returns the script that downloads packages together with those
// given by address. They are indexed and pinned like the rest.
func (r *Runner) withFiles(ctx context.Context, system *System, files []fetch.File, names []string) (string, []engine.Mount, error) {
	given, mounts, err := r.mountFiles(ctx, system, files)
	script := system.Manager.Download(render.OutDir, slices.Concat(names, given)...)
	if len(given) > 0 {
		script = fmt.Sprintf("cp %s/* %s\n%s", givenMount, render.OutDir, script)
	}
	return script, mounts, err
}

const givenMount = "/inputs/given"

// mountFiles fetches packages that are given by address, and returns where a step sees them.
func (r *Runner) mountFiles(ctx context.Context, system *System, files []fetch.File) (paths []string, _ []engine.Mount, _ error) {
	if len(files) == 0 {
		return nil, nil, nil
	}
	dir, err := r.config.Cache.TempDir()
	if err != nil {
		return nil, nil, err
	}
	for _, file := range files {
		blob, err := r.Fetch(ctx, file)
		if err != nil {
			return nil, nil, err
		}
		name := file.SHA256 + "." + system.Manager.Format()
		if err := os.Link(blob, filepath.Join(dir, name)); err != nil {
			return nil, nil, err
		}
		paths = append(paths, path.Join(givenMount, name))
	}
	return paths, []engine.Mount{{Source: dir, Target: givenMount}}, nil
}
