package container

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/base/digest"
	"gdrstack/pipeline/internal/engine"
	"gdrstack/pipeline/internal/input/lock"
	"gdrstack/pipeline/internal/plan/render"
	"gdrstack/pipeline/internal/spec"
)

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
