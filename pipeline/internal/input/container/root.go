package container

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/base/digest"
	"gdrstack/pipeline/internal/engine"
	"gdrstack/pipeline/internal/input/fetch"
	"gdrstack/pipeline/internal/input/lock"
	"gdrstack/pipeline/internal/input/pinning"
	"gdrstack/pipeline/internal/input/pkgmgr"
	"gdrstack/pipeline/internal/input/rootfs"
	"gdrstack/pipeline/internal/plan"
	"gdrstack/pipeline/internal/spec"
	"gdrstack/pipeline/internal/spec/cond"
)

// A System is a pinned base root with pinned packages on top.
type System struct {
	Distro  *spec.Distro
	Manager pkgmgr.Manager
	// Axes has the distro and the architecture.
	Axes spec.Axes
	Root lock.Pin
	// Layers each hold packages, and install in order.
	Layers []Layer

	vars cond.Lookup
}

// Key is a digest of all that is in the system.
func (y *System) Key() string {
	return digest.System(y.rootKey(), digest.Map(y.Layers, Layer.lines))
}

// KeyWithout is Key for the system less the packages whose names match some globs.
func (y *System) KeyWithout(globs []string) string {
	rest := *y
	rest.Layers = nil
	for _, layer := range y.Layers {
		layer.Packages = slices.DeleteFunc(slices.Clone(layer.Packages), func(pkg lock.Package) bool {
			return slices.ContainsFunc(globs, func(glob string) bool {
				matched, _ := path.Match(glob, pkg.Name) // a bad glob leaves the package in the key
				return matched
			})
		})
		rest.Layers = append(rest.Layers, layer)
	}
	return rest.Key()
}

func (y *System) rootKey() string { return digest.Root(y.target(), y.Root.Value, y.Root.Bootstrap) }

func (y *System) target() digest.Target {
	return digest.Target{Distro: y.Axes[spec.DistroAxis], Arch: y.Axes[spec.ArchAxis]}
}

// Base pins the root for a cell's distro and architecture.
func (r *Runner) Base(ctx context.Context, cell spec.Axes, log io.Writer) (*System, error) {
	axes := cell.Only(spec.TargetAxes)
	d := r.config.Project.Catalog.Distros[axes[spec.DistroAxis]]
	system := &System{Distro: d, Manager: pkgmgr.For(d.Manager), Axes: axes, vars: plan.Facts(r.config.Project.Stack, r.config.Project.Catalog, axes)}

	var errs diag.List
	image := spec.First(d.Image.Expand(system.vars, &errs))
	if err := errs.Err(); err != nil {
		return nil, err
	}
	providers := r.config.Project.Stack.ProvidersFor(spec.RootInput)
	if len(providers) == 0 {
		providers = []string{spec.ImageRoot, spec.BootstrapRoot}
	}
	var candidates []pinning.Candidate
	for _, name := range providers {
		if name == spec.ImageRoot && image == "" || name == spec.BootstrapRoot && d.Bootstrap == nil {
			continue
		}
		candidates = append(candidates, pinning.Candidate{Name: name, Try: func() (lock.Pin, error) {
			wanted := *system
			wanted.Root = lock.Pin{Provider: name}
			if name == spec.ImageRoot {
				wanted.Root.Value = image
			}
			root, err := r.makeRoot(ctx, &wanted, log)
			if err != nil {
				return lock.Pin{}, err
			}
			wanted.Root = lock.Pin{Value: root.Image, Bootstrap: root.Packages, Date: today()}
			return wanted.Root, r.config.Cache.Put("root", wanted.rootKey(), root)
		}})
	}
	if len(candidates) == 0 {
		return nil, diag.At(r.config.Project.Stack.Pos, "none of the root providers %v has %s", providers, d.Name).WithFix("allow another under providers: root")
	}
	request := digest.RootRequest{Target: system.target(), Providers: providers, Image: image}
	if b := d.Bootstrap; b != nil {
		request.Bootstrap = &digest.Bootstrap{Suite: b.Suite, Mirror: b.Mirror, Components: b.Components}
	}
	question := pinning.Question{Input: spec.RootInput, Label: plan.Target(axes), Request: request}
	if request.Image = d.FormerImage(image); request.Image != "" {
		question.Earlier = []pinning.Earlier{{Request: request}}
	}
	var err error
	system.Root, err = r.config.Pinner.Ask(question, func() (lock.Pin, error) {
		return pinning.FirstUsable(ctx, "a root for "+plan.Target(axes), candidates, r.config.Fetcher.Noticef)
	})
	return system, err
}

func (r *Runner) makeRoot(ctx context.Context, system *System, log io.Writer) (rootfs.Root, error) {
	arch := system.Axes[spec.ArchAxis]
	if system.Root.Provider == spec.ImageRoot {
		return r.pull(ctx, system)
	}
	recipe := system.Distro.Bootstrap
	if recipe == nil {
		return rootfs.Root{}, fmt.Errorf("the lock has a bootstrapped root for %s, and the distro has no bootstrap", system.Distro.Name)
	}
	r.config.Fetcher.Noticef("bootstrapping %s", plan.Target(system.Axes))
	wanted := rootfs.BootstrapSpec{
		Suite: recipe.Suite, Arch: arch, Components: recipe.Components,
		Mirror: r.config.Settings.Mirror(recipe.Mirror), Pinned: system.Root.Bootstrap,
	}
	if wanted.Mirror != "" {
		wanted.SecurityMirror = r.config.Settings.Mirror(recipe.Mirror + "-security")
	}
	watched := watchSilence(log, "the bootstrap of "+plan.Target(system.Axes), longSilence, r.config.Fetcher.Noticef)
	defer watched.stop()
	root, err := rootfs.Bootstrap(ctx, r.config.Fetcher, wanted, watched)
	if vaults, _ := r.Repos(ctx, system.Distro.Vaults, lockedAt(system.Root.Date, system.vars)); errors.Is(err, rootfs.ErrPinsGone) && len(vaults) > 0 {
		r.config.Fetcher.Noticef("the locked base packages have left the archive; trying %s", vaults[0].Name)
		wanted.Mirror, wanted.SecurityMirror = vaults[0].URL, ""
		if len(vaults) > 1 {
			wanted.SecurityMirror = vaults[len(vaults)-1].URL
		}
		if root, retryErr := rootfs.Bootstrap(ctx, r.config.Fetcher, wanted, watched); retryErr == nil {
			return root, nil
		}
	}
	if errors.Is(err, rootfs.ErrPinsGone) {
		err = diag.WithFix(err, "import a bundle with gdrstack cache import, or move on with gdrstack lock --update root")
	}
	return root, err
}

// pull gets a system's image. A registry may drop a digest once its tag has moved,
// so a pinned one is also looked for under the distro's other name for the image.
func (r *Runner) pull(ctx context.Context, system *System) (rootfs.Root, error) {
	image, arch := system.Root.Value, system.Axes[spec.ArchAxis]
	r.config.Fetcher.Noticef("pulling %s", image)
	root, err := rootfs.Pull(ctx, r.config.Fetcher, image, arch)
	if pinned := system.Root.Date != ""; !pinned || !errors.Is(err, fetch.ErrNotFound) {
		return root, err
	}
	for _, other := range otherNames(system.Distro, image) {
		r.config.Fetcher.Noticef("the locked image has left its registry; trying %s", other)
		if root, err := rootfs.Pull(ctx, r.config.Fetcher, other, arch); err == nil {
			return root, nil
		}
	}
	if system.isOtherBase() {
		return root, diag.WithFix(err, "push the image again, or move on with gdrstack lock --update base")
	}
	return root, diag.WithFix(fmt.Errorf("its registry no longer has the locked image: %w", err),
		"import a bundle that has it with gdrstack cache import, or move on with gdrstack lock --update root")
}

func otherNames(distro *spec.Distro, image string) (names []string) {
	for _, moved := range distro.FormerImages {
		for _, pair := range [][2]string{{moved.Key, moved.Value}, {moved.Value, moved.Key}} {
			if rest, ok := strings.CutPrefix(image, pair[0]); ok && strings.IndexAny(rest, ":@") == 0 {
				names = append(names, pair[1]+rest)
			}
		}
	}
	return names
}

// RootArchive returns the system's base root as a tar.
func (r *Runner) RootArchive(ctx context.Context, system *System, log io.Writer) (engine.RootArchive, error) {
	key := system.rootKey()
	return r.roots.Do(key, func() (archive engine.RootArchive, err error) {
		var root rootfs.Root
		found, err := r.config.Cache.Get("root", key, &root)
		if err == nil && (!found || !r.hasWhole(root.SHA256)) {
			if root, err = r.makeRoot(ctx, system, log); err == nil {
				err = r.config.Cache.Put("root", key, root)
			}
		}
		if err != nil {
			return archive, fmt.Errorf("the root for %s: %w", plan.Target(system.Axes), err)
		}
		path, err := r.config.Cache.Blob(root.SHA256)
		return engine.RootArchive{Path: path, SHA256: root.SHA256}, err
	})
}
