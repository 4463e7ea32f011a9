// Package provision pins all that goes into a job: its system, its providers'
// archives, its source and its patches. It fetches them when a step needs them.
package provision

import (
	"context"
	"io"
	"maps"
	"os"

	"gdrstack/pipeline/internal/base/once"
	"gdrstack/pipeline/internal/cache"
	"gdrstack/pipeline/internal/engine"
	"gdrstack/pipeline/internal/input/container"
	"gdrstack/pipeline/internal/input/fetch"
	"gdrstack/pipeline/internal/input/lock"
	"gdrstack/pipeline/internal/input/pinning"
	"gdrstack/pipeline/internal/input/project"
	"gdrstack/pipeline/internal/input/settings"
	"gdrstack/pipeline/internal/plan"
	"gdrstack/pipeline/internal/spec"
)

// Options say how a session may get its inputs.
type Options struct {
	Cache    *cache.Store
	Settings settings.Settings
	Pinning  pinning.Options
	// Engine starts the engine, when a step first needs one.
	Engine func(context.Context) (engine.Engine, error)
	// Notice gets lines for the user, from any goroutine.
	Notice func(string)
}

// A Session holds the parts that one command works with. It is safe for concurrent use.
type Session struct {
	Project *project.Project
	Cache   *cache.Store
	// Settings are the user's, with the stack's mirrors where those have none.
	Settings settings.Settings
	Fetcher  *fetch.Fetcher
	Ledger   *lock.Ledger
	Pinner   *pinning.Pinner
	Engine   *engine.Lazy
	Runner   *container.Runner
	Notice   func(string)

	preview    bool
	sourceDirs once.Map[sourceCopy]
}

// Open starts a session. It starts no engine.
func Open(p *project.Project, opt Options) *Session {
	s := &Session{Project: p, Cache: opt.Cache, Settings: withMirrors(opt.Settings, p.Stack), Notice: opt.Notice, preview: opt.Pinning.Preview}
	if s.Notice == nil {
		s.Notice = func(string) {}
	}
	s.Engine = &engine.Lazy{Start: opt.Engine}
	s.Ledger = lock.NewLedger(p.LockPath(), p.Lock)
	opt.Pinning.Notice = s.Notice
	s.Pinner = pinning.New(s.Ledger, s.Cache, opt.Pinning)
	s.Fetcher = fetch.New(s.Cache, s.Settings, fetch.Options{
		Offline: opt.Pinning.Offline, Notice: s.Notice,
		DefaultMirror: func(ctx context.Context, name string) (string, error) { return s.Runner.DefaultMirror(ctx, name) },
	})
	s.Runner = container.NewRunner(container.Config{
		Project: p, Cache: s.Cache, Fetcher: s.Fetcher, Pinner: s.Pinner, Engine: s.Engine,
		Settings: s.Settings, Offline: opt.Pinning.Offline,
	})
	return s
}

// Close stops the engine.
func (s *Session) Close() error { return s.Engine.Close() }

func withMirrors(user settings.Settings, stack *spec.Stack) settings.Settings {
	own := user.Mirrors
	user.Mirrors = map[string]string{}
	maps.Copy(user.Mirrors, own)
	for _, mirror := range stack.Mirrors {
		if user.Mirror(mirror.Key) == "" {
			user.Mirrors[mirror.Key] = mirror.Value.Value
		}
	}
	return user
}

// Preview returns a job's inputs with no network and no engine. Its providers
// and its origin are the lock's, else the first that would be tried.
func Preview(ctx context.Context, p *project.Project, job *plan.Job) (*Inputs, error) {
	dir, err := os.MkdirTemp("", "gdrstack-preview-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	scratch, err := cache.OpenContext(ctx, dir)
	if err != nil {
		return nil, err
	}
	defer scratch.Close()
	session := Open(p, Options{Cache: scratch, Pinning: pinning.Options{Preview: true, Offline: true}})
	inputs, err := session.Inputs(ctx, job, io.Discard)
	if err == nil {
		inputs.Pins = session.Ledger.Pins()
	}
	return inputs, err
}
