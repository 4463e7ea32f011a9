package provision

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/base/digest"
	"gdrstack/pipeline/internal/engine"
	"gdrstack/pipeline/internal/input/lock"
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

func (y *System) rootKey() string { return digest.Root(y.target(), y.Root.Value, y.Root.Bootstrap) }

func (y *System) target() digest.Target {
	return digest.Target{Distro: y.Axes[spec.DistroAxis], Arch: y.Axes[spec.ArchAxis]}
}

// Base pins the root for a cell's distro and architecture.
func (s *Session) Base(ctx context.Context, cell spec.Axes, log io.Writer) (*System, error) {
	axes := cell.Only(spec.TargetAxes)
	d := s.Project.Catalog.Distros[axes[spec.DistroAxis]]
	system := &System{Distro: d, Manager: pkgmgr.For(d.Manager), Axes: axes, vars: plan.Facts(s.Project.Stack, s.Project.Catalog, axes)}

	var errs diag.List
	image := first(d.Image.Expand(system.vars, &errs))
	if err := errs.Err(); err != nil {
		return nil, err
	}
	providers := s.Project.Stack.ProvidersFor(spec.RootInput)
	if len(providers) == 0 {
		providers = []string{spec.ImageRoot, spec.BootstrapRoot}
	}
	var candidates []candidate
	for _, name := range providers {
		if name == spec.ImageRoot && image == "" || name == spec.BootstrapRoot && d.Bootstrap == nil {
			continue
		}
		candidates = append(candidates, candidate{name, func() (lock.Pin, error) {
			wanted := *system
			wanted.Root = lock.Pin{Provider: name}
			if name == spec.ImageRoot {
				wanted.Root.Value = image
			}
			root, err := s.makeRoot(ctx, &wanted, log)
			if err != nil {
				return lock.Pin{}, err
			}
			wanted.Root = lock.Pin{Value: root.Image, Bootstrap: root.Packages, Date: today()}
			return wanted.Root, s.Store.Put("root", wanted.rootKey(), root)
		}})
	}
	if len(candidates) == 0 {
		return nil, diag.At(s.Project.Stack.Pos, "none of the root providers %v has %s", providers, d.Name).WithFix("allow another under providers: root")
	}
	request := digest.RootRequest{Target: system.target(), Providers: providers, Image: image}
	if b := d.Bootstrap; b != nil {
		request.Bootstrap = &digest.Bootstrap{Suite: b.Suite, Mirror: b.Mirror, Components: b.Components}
	}
	var err error
	system.Root, err = s.pin(spec.RootInput, plan.Target(axes), request, func() (lock.Pin, error) {
		return s.firstUsable(ctx, "a root for "+plan.Target(axes), candidates)
	})
	return system, err
}

func (s *Session) makeRoot(ctx context.Context, system *System, log io.Writer) (rootfs.Root, error) {
	arch := system.Axes[spec.ArchAxis]
	if system.Root.Provider == spec.ImageRoot {
		s.Fetcher.Noticef("pulling %s", system.Root.Value)
		return rootfs.Pull(ctx, s.Fetcher, system.Root.Value, arch)
	}
	recipe := system.Distro.Bootstrap
	if recipe == nil {
		return rootfs.Root{}, fmt.Errorf("the lock has a bootstrapped root for %s, and the distro has no bootstrap", system.Distro.Name)
	}
	s.Fetcher.Noticef("bootstrapping %s", plan.Target(system.Axes))
	wanted := rootfs.BootstrapSpec{
		Suite: recipe.Suite, Arch: arch, Components: recipe.Components,
		Mirror: s.Options.Settings.Mirror(recipe.Mirror), Pinned: system.Root.Bootstrap,
	}
	if wanted.Mirror != "" {
		wanted.SecurityMirror = s.Options.Settings.Mirror(recipe.Mirror + "-security")
	}
	root, err := rootfs.Bootstrap(ctx, s.Fetcher, wanted, log)
	if vaults, _ := s.repos(ctx, system.Distro.Vaults, lockedAt(system.Root.Date, system.vars)); errors.Is(err, rootfs.ErrPinsGone) && len(vaults) > 0 {
		s.Fetcher.Noticef("the locked base packages have left the archive; trying %s", vaults[0].Name)
		wanted.Mirror, wanted.SecurityMirror = vaults[0].URL, ""
		if len(vaults) > 1 {
			wanted.SecurityMirror = vaults[len(vaults)-1].URL
		}
		if root, retryErr := rootfs.Bootstrap(ctx, s.Fetcher, wanted, log); retryErr == nil {
			return root, nil
		}
	}
	if errors.Is(err, rootfs.ErrPinsGone) {
		err = fmt.Errorf("%w\n  fix: import a bundle with gdrstack cache import, or move on with gdrstack lock --update root", err)
	}
	return root, err
}

// RootArchive returns the system's base root as a tar.
func (s *Session) RootArchive(ctx context.Context, system *System, log io.Writer) (engine.RootArchive, error) {
	key := system.rootKey()
	return s.roots.do(key, func() (archive engine.RootArchive, err error) {
		var root rootfs.Root
		found, err := s.Store.Get("root", key, &root)
		if err == nil && (!found || !s.Store.HasBlob(root.SHA256)) {
			if root, err = s.makeRoot(ctx, system, log); err == nil {
				err = s.Store.Put("root", key, root)
			}
		}
		if err != nil {
			return archive, fmt.Errorf("the root for %s: %w", plan.Target(system.Axes), err)
		}
		path, err := s.Store.Blob(root.SHA256)
		return engine.RootArchive{Path: path, SHA256: root.SHA256}, err
	})
}

// ownMirror returns the archive address in a root's own apt sources.
func (s *Session) ownMirror(ctx context.Context, system *System, log io.Writer) (string, error) {
	return s.mirrors.do(system.rootKey(), func() (string, error) {
		archive, err := s.RootArchive(ctx, system, log)
		if err != nil {
			return "", err
		}
		return rootfs.AptMirror(archive.Path)
	})
}

// defaultMirror takes a mirror's address from a root of a distro that comes
// from that mirror, by preference one that the stack builds for.
func (s *Session) defaultMirror(ctx context.Context, name string) (string, error) {
	catalog := s.Project.Catalog
	var cells []spec.Axes
	for _, block := range s.Project.Stack.Matrix {
		for _, d := range block.Distro {
			cell := spec.Axes{spec.DistroAxis: d.Value, spec.ArchAxis: hostArch}
			if len(block.Arch) > 0 {
				cell[spec.ArchAxis] = block.Arch[0].Value
			}
			cells = append(cells, cell)
		}
	}
	own := len(cells)
	for _, d := range slices.Sorted(maps.Keys(catalog.Distros)) {
		cells = append(cells, spec.Axes{spec.DistroAxis: d, spec.ArchAxis: hostArch})
	}
	for i, cell := range cells {
		if d := catalog.Distros[cell[spec.DistroAxis]]; d.Bootstrap == nil || d.Bootstrap.Mirror != name {
			continue
		}
		return s.mirrors.do("default for "+name, func() (string, error) {
			session := s
			if i >= own {
				// Nothing is built on that root, so it is no part of the lock.
				session = &Session{Project: s.Project, Store: s.Store, Fetcher: s.Fetcher, Ledger: lock.NewLedger("", nil), Options: s.Options}
				session.Options.Locked = false
			}
			system, err := session.Base(ctx, cell, io.Discard)
			if err != nil {
				return "", err
			}
			return session.ownMirror(ctx, system, io.Discard)
		})
	}
	return "", fmt.Errorf("no address is known for the mirror %q\n  fix: give one under mirrors in the stack or the settings", name)
}

func first(values []string) string {
	if len(values) == 0 {
		return ""
	}
	return values[0]
}
