package packaging

import (
	"bufio"
	"context"
	"errors"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"gdrstack/pipeline/internal/cache"
	"gdrstack/pipeline/internal/engine"
	"gdrstack/pipeline/internal/input/provision"
	"gdrstack/pipeline/internal/plan/render"
)

// Steps runs one job's steps, each unless the cache has its result.
type Steps struct {
	Session *provision.Session
	// Results holds what steps made.
	Results *cache.Store
	Job     *Job
	Log     io.Writer
	// Trees are the keys of the results so far.
	Trees []string
}

// OnHost returns the tree under key. If there is none, fill makes it, with no container.
func (s *Steps) OnHost(ctx context.Context, key string, fill func(dir string) error) (string, error) {
	dir, err := s.Results.MakeTree(ctx, key, fill)
	if err == nil {
		s.Trees = append(s.Trees, key)
	}
	return dir, err
}

// InContainer is OnHost for a fill that calls Run.
func (s *Steps) InContainer(ctx context.Context, key string, fill func(dir string) error) (string, error) {
	// The engine's lock must come before the tree's. Another process may hold the
	// embedded engine until it exits, and need this very tree to get there.
	if _, found := s.Results.Tree(key); !found {
		if _, err := s.Session.Engine.Open(ctx); err != nil {
			return "", err
		}
	}
	return s.OnHost(ctx, key, fill)
}

// Run runs a command on the job's system, and leaves its output in dir.
func (s *Steps) Run(ctx context.Context, name string, command engine.Command, dir string) error {
	return s.Session.Runner.Run(engine.WithJob(ctx, s.Job.Inputs.ID), s.Job.Inputs.System, name, command, dir, s.Log)
}

// Mounts returns the providers' archives and the jobs below this one, taking each job's files from treeOf.
func (s *Steps) Mounts(ctx context.Context, treeOf func(*Job) string) ([]engine.Mount, error) {
	job := s.Job
	mounts, err := s.Session.TreeMounts(ctx, job.Inputs, slices.Sorted(maps.Keys(job.Inputs.Trees))...)
	if err != nil {
		return nil, err
	}
	for _, used := range job.Below() {
		if source, ok := Subdirectory(treeOf(used), render.RootDir+used.Prefix); ok {
			mounts = append(mounts, engine.Mount{Source: source, Target: used.Prefix})
		}
	}
	for i, used := range job.Used {
		if source, ok := Subdirectory(used.CompiledDir, render.KeepDir); ok {
			mounts = append(mounts, engine.Mount{Source: source, Target: render.UsedMount + "/" + job.Uses[i].Alias})
		}
	}
	return mounts, nil
}

// Subdirectory finds a directory in a step's output, through no link that leaves it.
func Subdirectory(dir, name string) (string, bool) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return "", false
	}
	defer root.Close()
	info, err := root.Lstat(name)
	return filepath.Join(dir, name), err == nil && info.IsDir()
}

// ReadOutput reads a small file from a step's output, through no link that leaves it.
func ReadOutput(dir, name string) ([]byte, error) {
	file, err := os.OpenInRoot(dir, name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(file)
}

// WriteOutput puts a file into a step's output, in place of whatever the step left under that name.
func WriteOutput(dir, name string, write func(io.Writer) error) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	if err := root.RemoveAll(name); err != nil {
		return err
	}
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	buffered := bufio.NewWriterSize(file, 1<<20)
	return errors.Join(write(buffered), buffered.Flush(), file.Close())
}
