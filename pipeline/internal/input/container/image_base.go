package container

import (
	"context"
	"errors"
	"io"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/base/digest"
	"gdrstack/pipeline/internal/input/fetch"
	"gdrstack/pipeline/internal/input/lock"
	"gdrstack/pipeline/internal/input/pinning"
	"gdrstack/pipeline/internal/input/rootfs"
	"gdrstack/pipeline/internal/spec"
)

// OtherBase pins an image that takes the place of a system's root. It must hold the same release of the same distro.
func (r *Runner) OtherBase(ctx context.Context, distros *System, label string, image spec.Text, log io.Writer) (*System, error) {
	if _, err := name.ParseReference(image.Value); err != nil {
		// The message does not quote the name, which may hold a password.
		return nil, diag.At(image.Pos, "the base must be an image's name, with no scheme or login").WithFix("write it like registry.example.org/ml/pytorch:2.8")
	}
	system := *distros
	request := digest.RootRequest{Target: system.target(), Providers: []string{spec.ImageRoot}, Image: image.Value}
	pin, err := r.config.Pinner.Ask(pinning.Question{Input: lock.ImagesInput, Label: label, Request: request}, func() (lock.Pin, error) {
		system.Root = lock.Pin{Provider: spec.ImageRoot, Value: image.Value}
		root, err := r.pull(ctx, &system)
		if err != nil {
			return lock.Pin{}, err
		}
		system.Root.Value, system.Root.Date = root.Image, today()
		if err := r.config.Cache.Put("root", system.rootKey(), root); err != nil {
			return lock.Pin{}, err
		}
		return system.Root, r.checkRelease(ctx, &system, distros, image, log)
	})
	system.Root = pin
	return &system, err
}

// checkRelease compares as much of the version as tells the distro's releases apart: 9 of 9.6, and all of 24.04.
func (r *Runner) checkRelease(ctx context.Context, other, distros *System, image spec.Text, log io.Writer) error {
	parts := 1 + strings.Count(distros.vars.Get("distro_release"), ".")
	release := func(system *System) (string, error) {
		archive, err := r.RootArchive(ctx, system, log)
		if err != nil {
			return "", err
		}
		id, version, err := rootfs.Release(archive.Path)
		if id == "" {
			return "a system with no os-release", err
		}
		numbers := strings.Split(version, ".")
		return strings.TrimSpace(id + " " + strings.Join(numbers[:min(parts, len(numbers))], ".")), err
	}
	has, err := release(other)
	if err != nil {
		return err
	}
	want, err := release(distros)
	if err != nil || has == want {
		return err
	}
	return diag.At(image.Pos, "the base %s is %s, and the packages for %s are built against the libraries of %s", image.Value, has, distros.Distro.Name, want).
		WithFix("name a base of %s, or give each distro its own with when", want)
}

// BaseImage returns the layers and the configuration of a system's root. It is nil for a root that was bootstrapped.
// It is also nil, with a warning, for a distro's root that came in a bundle and whose registry is out of reach.
func (r *Runner) BaseImage(ctx context.Context, system *System) (*rootfs.Image, error) {
	if system.Root.Provider != spec.ImageRoot {
		return nil, nil
	}
	ref, arch := system.Root.Value, system.Axes[spec.ArchAxis]
	image, err := rootfs.Open(ctx, r.config.Fetcher, ref, arch)
	for _, other := range otherNames(system.Distro, ref) {
		if errors.Is(err, fetch.ErrNotFound) {
			image, err = rootfs.Open(ctx, r.config.Fetcher, other, arch)
		}
	}
	if err == nil || system.isOtherBase() || errors.Is(err, fetch.ErrPassing) || ctx.Err() != nil {
		return image, err
	}
	if r.config.Pinner.Locked() {
		return nil, diag.WithFix(err, "leave out --locked, so that the base becomes one new layer, or move on with gdrstack lock --update root")
	}
	r.config.Fetcher.Noticef("warning: %s; the base becomes one new layer, which changes the image's digest", pinning.Brief(err))
	return nil, nil
}

func (y *System) isOtherBase() bool { return y.Root.Input == lock.ImagesInput }
