package provision

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"gdrstack/pipeline/internal/engine"
	"gdrstack/pipeline/internal/input/fetch"
	"gdrstack/pipeline/internal/plan/render"
	"gdrstack/pipeline/internal/spec"
	"gdrstack/pipeline/internal/spec/cond"
)

// KernelSources returns where the stack says that a superseded kernel's packages are.
func (s *Session) KernelSources(distro *spec.Distro, vars cond.Lookup) Sources {
	kernel, _ := s.Project.Stack.Modules.Kernels.Get(vars.Get(spec.KernelAxis.String()))
	sources := Sources{Vars: vars}
	if kernel.Snapshot.Value != "" {
		sources = Sources{Repos: distro.Vaults, Vars: lockedAt(kernel.Snapshot.Value, vars), old: true}
	}
	for _, pkg := range kernel.Packages {
		sources.files = append(sources.files, fetch.File{URL: pkg.URL.Value, SHA256: strings.ToLower(pkg.SHA256.Value)})
	}
	return sources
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
func (s *Session) withFiles(ctx context.Context, system *System, files []fetch.File, names []string) (string, []engine.Mount, error) {
	if len(files) == 0 {
		return system.Manager.Download(render.OutDir, names...), nil, nil
	}
	const mount = "/inputs/given"
	dir, err := s.Store.TempDir()
	if err != nil {
		return "", nil, err
	}
	names = slices.Clone(names)
	for _, file := range files {
		blob, err := s.Fetch(ctx, file)
		if err != nil {
			return "", nil, err
		}
		name := file.SHA256 + "." + system.Manager.Format()
		if err := os.Link(blob, filepath.Join(dir, name)); err != nil {
			return "", nil, err
		}
		names = append(names, path.Join(mount, name))
	}
	script := fmt.Sprintf("cp %s/* %s\n%s", mount, render.OutDir, system.Manager.Download(render.OutDir, names...))
	return script, []engine.Mount{{Source: dir, Target: mount}}, nil
}
