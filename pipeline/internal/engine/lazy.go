package engine

import (
	"context"
	"errors"
	"fmt"
	"sync"
)

// ErrNoEngine is wrapped when no step can run at all.
var ErrNoEngine = errors.New("cannot run containers")

// Lazy is an engine that starts when it is first needed. It is safe for concurrent use.
type Lazy struct {
	// Start is nil where no step may run.
	Start func(context.Context) (Engine, error)

	mu     sync.Mutex
	engine Engine
}

// Open returns the engine, starting it on first use.
func (l *Lazy) Open(ctx context.Context) (Engine, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.Start == nil {
		return nil, ErrNoEngine
	}
	if l.engine == nil {
		opened, err := l.Start(ctx)
		if err != nil {
			return nil, fmt.Errorf("%w: %w", ErrNoEngine, err)
		}
		l.engine = opened
	}
	return l.engine, nil
}

// Started describes the engine, if it was started.
func (l *Lazy) Started() (Info, bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.engine == nil {
		return Info{}, false
	}
	return l.engine.Info(), true
}

// Close stops the engine.
func (l *Lazy) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.engine == nil {
		return nil
	}
	return l.engine.Close()
}
