package pipeline

import (
	"context"

	"gdrstack/pipeline/internal/app"
)

// LockOptions are the flags of gdrstack lock, and have their defaults when zero.
type LockOptions struct {
	Cache, KeyFile string
	// Update pins afresh the inputs with one of these words, such as "kernel" or "all".
	Update []string
	// After raises releases past those that these repositories have published.
	After []string
	// Out is the output directory. If it holds a build, After compares its packages with theirs.
	Out string
	// Downgrade raises releases even if a newer gdrstack wrote the lock.
	Downgrade bool
	Engines   []string
	TLS       TLS
	// Progress gets lines for a person, from any goroutine.
	Progress func(line string)
}

// A LockResult says what locking did.
type LockResult struct {
	// File is the lock's path.
	File    string
	Changed bool
	// Changes has a line for each pin that is new or moved, and for each release that rose.
	Changes []string
}

// Lock pins every input and counts releases, in a lock beside the stack file. It compiles nothing.
func (s *Stack) Lock(ctx context.Context, opt LockOptions) (LockResult, error) {
	env, err := s.env(opt.Out, opt.Cache, opt.Progress)
	if err != nil {
		return LockResult{}, err
	}
	locked, err := app.Lock(ctx, env, app.LockOptions{
		Update: opt.Update, After: opt.After, Downgrade: opt.Downgrade, KeyFile: opt.KeyFile, Engines: engines(opt.Engines, opt.TLS),
	})
	return LockResult{File: locked.Lock, Changed: locked.Changed, Changes: locked.Changes}, err
}
