// Package container pins the systems that jobs run on, each a base root with
// packages on top, and runs commands on them.
//
// A system's files are fetched only when a command must run, so that a build
// with nothing to do needs neither the network nor an engine.
package container

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/base/once"
	"gdrstack/pipeline/internal/cache"
	"gdrstack/pipeline/internal/engine"
	"gdrstack/pipeline/internal/input/fetch"
	"gdrstack/pipeline/internal/input/pinning"
	"gdrstack/pipeline/internal/input/project"
	"gdrstack/pipeline/internal/input/settings"
	"gdrstack/pipeline/internal/plan/render"
)

// Config is what a Runner works with.
type Config struct {
	Project  *project.Project
	Cache    *cache.Store
	Fetcher  *fetch.Fetcher
	Pinner   *pinning.Pinner
	Engine   *engine.Lazy
	Settings settings.Settings
	Offline  bool
}

// A Runner pins systems and runs commands on them. It is safe for concurrent use.
type Runner struct {
	config Config

	roots       once.Map[engine.RootArchive]
	packageDirs once.Map[string]
	mirrors     once.Map[string]
	indexes     once.Map[struct{}]
	rpms        once.Map[string]
	notices     once.Map[struct{}]
	trials      once.Map[struct{}]
}

// NewRunner starts no engine.
func NewRunner(config Config) *Runner { return &Runner{config: config} }

// Run runs a command on a system, and leaves in outDir what it wrote to /out.
func (r *Runner) Run(ctx context.Context, system *System, name string, command engine.Command, outDir string, log io.Writer) error {
	if command.Network && r.config.Offline {
		return fmt.Errorf("%s needs the network: %w", name, fetch.ErrOffline)
	}
	opened, err := r.config.Engine.Open(ctx)
	if err != nil {
		return err
	}
	step, err := r.step(ctx, system, log)
	if err != nil {
		return err
	}
	step.Name, step.Run = name, command
	watched := watchSilence(log, name, longSilence, r.config.Fetcher.Noticef)
	defer watched.stop()
	redacted := r.config.Settings.RedactWriter(watched)
	return errors.Join(opened.Run(ctx, step, outDir, redacted), redacted.Close())
}

// RunKept runs a step, of which the system gives the root and the setup, on the one worker that keeps such steps' caches.
func (r *Runner) RunKept(ctx context.Context, system *System, step engine.Step, outDir string, log io.Writer) error {
	opened, err := r.config.Engine.Open(ctx)
	if err != nil {
		return err
	}
	base, err := r.step(ctx, system, log)
	if err != nil {
		return err
	}
	step.Arch, step.Root, step.Setup, step.SameWorker = base.Arch, base.Root, base.Setup, true
	redacted := r.config.Settings.RedactWriter(log)
	return errors.Join(opened.Run(ctx, step, outDir, redacted), redacted.Close())
}

// RunInTemp is Run for output that is read once.
func (r *Runner) RunInTemp(ctx context.Context, system *System, name string, command engine.Command, log io.Writer, read func(out *os.Root) error) error {
	dir, err := r.config.Cache.TempDir()
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if err := r.Run(ctx, system, name, command, dir, log); err != nil {
		return err
	}
	out, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer out.Close()
	return read(out)
}

// FetchSystem brings every file of a system into the cache.
func (r *Runner) FetchSystem(ctx context.Context, system *System, log io.Writer) error {
	_, err := r.step(ctx, system, log)
	return err
}

// Fetch returns a pinned file's place in the cache.
func (r *Runner) Fetch(ctx context.Context, file fetch.File) (string, error) {
	blob, _, err := r.config.Fetcher.Get(ctx, file)
	if errors.Is(err, fetch.ErrNotFound) {
		err = diag.WithFix(err, "import a bundle that has it with gdrstack cache import, point a mirror or a rewrite at a copy, or move on with gdrstack lock --update")
	}
	return blob, err
}

// hasWhole reports whether the cache has a file. It drops a damaged one, to be fetched again.
func (r *Runner) hasWhole(sum string) bool {
	_, err := r.config.Cache.Blob(sum)
	if errors.Is(err, cache.ErrCorrupt) {
		r.config.Fetcher.Noticef("warning: %v", err)
	}
	return err == nil
}

// Shell returns a command that runs a script.
func Shell(script string) engine.Command {
	return engine.Command{Args: []string{"/bin/bash", "-c", script}}
}

// LongShell is Shell for a script that may be too long for an argument.
func (r *Runner) LongShell(script string) (engine.Command, error) {
	const target = "/inputs/script"
	dir, err := r.config.Cache.TempDir()
	if err != nil {
		return engine.Command{}, err
	}
	file := filepath.Join(dir, "script")
	command := engine.Command{Args: []string{"/bin/bash", target}, Mounts: []engine.Mount{{Source: file, Target: target}}}
	return command, os.WriteFile(file, []byte(script), 0o644)
}

// WithLog adds to an error the lines of a log that explain it.
func WithLog(err error, log fmt.Stringer) error {
	if lines := render.Excerpt(log.String()); err != nil && len(lines) > 0 {
		return fmt.Errorf("%w%s", err, diag.Below(lines))
	}
	return err
}
