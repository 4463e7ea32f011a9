package pinning

import (
	"context"
	"errors"
	"fmt"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/cache"
	"gdrstack/pipeline/internal/input/fetch"
	"gdrstack/pipeline/internal/input/lock"
)

// A Candidate is one way to get an input.
type Candidate struct {
	Name string
	Try  func() (lock.Pin, error)
}

// FirstUsable tries the candidates in order, and tells noticef of each that it passes over.
func FirstUsable(ctx context.Context, what string, candidates []Candidate, noticef func(string, ...any)) (lock.Pin, error) {
	var failures []error
	for i, c := range candidates {
		pin, err := c.Try()
		if err == nil {
			pin.Provider = c.Name
			return pin, nil
		}
		if ctx.Err() != nil || endsSearch(err) {
			return pin, fmt.Errorf("%s from %s: %w", what, c.Name, err)
		}
		if i+1 < len(candidates) {
			noticef("%s: %s is not usable (%v); trying %s", what, c.Name, err, candidates[i+1].Name)
		}
		failures = append(failures, fmt.Errorf("  %s: %w", c.Name, err))
	}
	return lock.Pin{}, fmt.Errorf("cannot get %s:\n%w", what, errors.Join(failures...))
}

// endsSearch is true of a wrong checksum or key, which may be tampering, and of a fault in the user's files.
func endsSearch(err error) bool {
	return errors.Is(err, fetch.ErrChecksum) || errors.Is(err, fetch.ErrWrongKey) || errors.Is(err, cache.ErrCorrupt) || diag.IsInput(err)
}
