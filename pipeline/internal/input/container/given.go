package container

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"

	"gdrstack/pipeline/internal/engine"
	"gdrstack/pipeline/internal/input/fetch"
	"gdrstack/pipeline/internal/plan/render"
)

const givenMount = "/inputs/given"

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
