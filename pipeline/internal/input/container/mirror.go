package container

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/input/rootfs"
	"gdrstack/pipeline/internal/spec"
)

// ownMirror returns the archive address in a root's own apt sources.
func (r *Runner) ownMirror(ctx context.Context, system *System, log io.Writer) (string, error) {
	return r.mirrors.Do(system.rootKey(), func() (string, error) {
		archive, err := r.RootArchive(ctx, system, log)
		if err != nil {
			return "", err
		}
		return rootfs.AptMirror(archive.Path)
	})
}

// DefaultMirror takes a mirror's address from a root of a distro that comes
// from that mirror, by preference one that the stack builds for.
func (r *Runner) DefaultMirror(ctx context.Context, name string) (string, error) {
	catalog := r.config.Project.Catalog
	var cells []spec.Axes
	for _, block := range r.config.Project.Stack.Matrix {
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
		return r.mirrors.Do("default for "+name, func() (string, error) {
			runner := r
			if i >= own {
				config := r.config
				config.Pinner = config.Pinner.OutsideLock()
				runner = NewRunner(config)
			}
			system, err := runner.Base(ctx, cell, io.Discard)
			if err != nil {
				return "", err
			}
			return runner.ownMirror(ctx, system, io.Discard)
		})
	}
	return "", diag.WithFix(fmt.Errorf("no address is known for the mirror %q", name), "give one under mirrors in the stack or the settings")
}
