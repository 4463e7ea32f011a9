// Package provision pins a job's inputs, and brings them into containers.
//
// Pinning decides what an input is, from the lock, the cache or the network.
// Its files are fetched only when a step must run, so that a build with
// nothing to do needs neither the network nor an engine.
package provision

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"gdrstack/pipeline/internal/cache"
	"gdrstack/pipeline/internal/cache/transfer"
	"gdrstack/pipeline/internal/engine"
	"gdrstack/pipeline/internal/engine/connect"
	"gdrstack/pipeline/internal/input/fetch"
	"gdrstack/pipeline/internal/input/lock"
	"gdrstack/pipeline/internal/input/project"
	"gdrstack/pipeline/internal/input/settings"
)

// Options say how a session may get its inputs.
type Options struct {
	Store    *cache.Store
	Settings settings.Settings
	Engine   connect.Options
	// Locked refuses an input that the lock lacks.
	Locked  bool
	Offline bool
	// Update pins afresh the inputs whose label has one of these words; "all" has every label.
	Update []string
	// Import names exported caches for importCaches.
	Import []string
	// Notice gets lines for the user, from any goroutine.
	Notice func(string)
}

// enginesFrom returns the engine addresses in the environment, separated by commas.
func enginesFrom(getenv func(string) string) []string {
	return strings.FieldsFunc(getenv("GDRSTACK_ENGINE"), func(r rune) bool { return r == ',' })
}

// A Session serves one command. It is safe for concurrent use.
type Session struct {
	Project *project.Project
	Store   *cache.Store
	Fetcher *fetch.Fetcher
	Ledger  *lock.Ledger
	Options Options

	pins        memo[lock.Pin]
	roots       memo[engine.RootArchive]
	packageDirs memo[string]
	mirrors     memo[string]
	sourceDirs  memo[Source]

	engineMu sync.Mutex
	engine   engine.Engine
}

// Open starts a session. It starts no engine.
func Open(p *project.Project, opt Options) *Session {
	if opt.Notice == nil {
		opt.Notice = func(string) {}
	}
	opt.Settings.Mirrors = maps.Clone(opt.Settings.Mirrors)
	for _, mirror := range p.Stack.Mirrors {
		if opt.Settings.Mirrors == nil {
			opt.Settings.Mirrors = map[string]string{}
		}
		if opt.Settings.Mirror(mirror.Key) == "" {
			opt.Settings.Mirrors[mirror.Key] = mirror.Value.Value
		}
	}
	opt.Engine.StateDir, opt.Engine.Notice = filepath.Join(opt.Store.Dir(), "engine"), opt.Notice
	s := &Session{Project: p, Store: opt.Store, Ledger: lock.NewLedger(p.LockPath(), p.Lock), Options: opt}
	s.Fetcher = fetch.New(opt.Store, opt.Settings, fetch.Options{Offline: opt.Offline, Notice: opt.Notice, DefaultMirror: s.defaultMirror})
	return s
}

// importCaches adds the exported caches of the options to this one.
func (s *Session) importCaches(ctx context.Context) error {
	for _, from := range s.Options.Import {
		summary, err := transfer.Import(ctx, s.Store, from, s.Fetcher)
		if err != nil {
			return err
		}
		s.Fetcher.Noticef("imported %s", summary)
	}
	return nil
}

// ErrNoEngine is wrapped when no step can run at all.
var ErrNoEngine = errors.New("cannot run containers")

// Engine returns the engine, starting it on first use.
func (s *Session) Engine(ctx context.Context) (engine.Engine, error) {
	s.engineMu.Lock()
	defer s.engineMu.Unlock()
	if s.engine == nil {
		opened, err := connect.Open(ctx, s.Options.Engine)
		if err != nil {
			return nil, fmt.Errorf("%w: %w", ErrNoEngine, err)
		}
		s.engine = opened
	}
	return s.engine, nil
}

// StartedEngine describes the engine, if one was started.
func (s *Session) StartedEngine() (engine.Info, bool) {
	s.engineMu.Lock()
	defer s.engineMu.Unlock()
	if s.engine == nil {
		return engine.Info{}, false
	}
	return s.engine.Info(), true
}

// Close stops the engine.
func (s *Session) Close() error {
	if s.engine == nil {
		return nil
	}
	return s.engine.Close()
}

// Run runs a command on a system, and leaves in outDir what it wrote to /out.
func (s *Session) Run(ctx context.Context, system *System, name string, command engine.Command, outDir string, log io.Writer) error {
	if command.Network && s.Options.Offline {
		return fmt.Errorf("%s needs the network: %w", name, fetch.ErrOffline)
	}
	runner, err := s.Engine(ctx)
	if err != nil {
		return err
	}
	step, err := s.step(ctx, system, log)
	if err != nil {
		return err
	}
	step.Name, step.Run = name, command
	redacted := s.Options.Settings.RedactWriter(log)
	return errors.Join(runner.Run(ctx, step, outDir, redacted), redacted.Close())
}

// RunInTemp is Run for output that is read once.
func (s *Session) RunInTemp(ctx context.Context, system *System, name string, command engine.Command, log io.Writer, read func(out *os.Root) error) error {
	dir, err := s.Store.TempDir()
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if err := s.Run(ctx, system, name, command, dir, log); err != nil {
		return err
	}
	out, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer out.Close()
	return read(out)
}

// Shell returns a command that runs a script.
func Shell(script string) engine.Command {
	return engine.Command{Args: []string{"/bin/bash", "-c", script}}
}

// LongShell is Shell for a script that may be too long for an argument.
func (s *Session) LongShell(script string) (engine.Command, error) {
	const target = "/inputs/script"
	dir, err := s.Store.TempDir()
	if err != nil {
		return engine.Command{}, err
	}
	file := filepath.Join(dir, "script")
	command := engine.Command{Args: []string{"/bin/bash", target}, Mounts: []engine.Mount{{Source: file, Target: target}}}
	return command, os.WriteFile(file, []byte(script), 0o644)
}

// A memo does each piece of work once, however many goroutines ask.
type memo[T any] struct{ calls sync.Map }

func (m *memo[T]) do(key string, work func() (T, error)) (T, error) {
	call, _ := m.calls.LoadOrStore(key, sync.OnceValues(work))
	return call.(func() (T, error))()
}
