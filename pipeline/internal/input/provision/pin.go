package provision

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/base/digest"
	"gdrstack/pipeline/internal/cache"
	"gdrstack/pipeline/internal/input/fetch"
	"gdrstack/pipeline/internal/input/lock"
)

// UpdateAll is the word of Options.Update that means every input.
const UpdateAll = "all"

// Matches reports whether a word of Options.Update means a pin.
func Matches(word string, pin lock.Pin) bool {
	words := strings.FieldsFunc(pin.Label(), func(r rune) bool { return r == ' ' || r == '/' })
	return word == UpdateAll || word == pin.Label() || slices.Contains(words, word) ||
		word == "kernel" && pin.Input == lock.LatestInput
}

// pin answers a request from the lock, else from the cache, else with resolve.
func (s *Session) pin(input, label string, request digest.Request, resolve func() (lock.Pin, error)) (lock.Pin, error) {
	asked := lock.Pin{Input: input, For: label, Request: digest.OfRequest(input, request)}
	return s.pins.do(asked.Label()+asked.Request, func() (lock.Pin, error) {
		update := slices.ContainsFunc(s.Options.Update, func(word string) bool { return Matches(word, asked) })
		pin, found := s.Ledger.Find(asked)
		if !found && s.Options.Locked {
			return pin, s.Ledger.Stale(s.Ledger.Missing(asked))
		}
		if !found || update {
			// What is latest is asked afresh; all else stays as this machine first saw it.
			fresh := update || input == lock.LatestInput && !s.Options.Offline
			var err error
			if pin, err = s.cachedPin(asked, fresh, resolve); err != nil {
				return pin, err
			}
		}
		pin.Input, pin.For, pin.Request = asked.Input, asked.For, asked.Request
		s.Ledger.Record(pin)
		return pin, nil
	})
}

// Hold locks a choice of the stack, and returns the locked one, which only an update by name moves.
func (s *Session) Hold(input, label, value string) string {
	pin := lock.Pin{Input: input, For: label, Request: digest.OfChoice(input), Value: value}
	if old, found := s.Ledger.Find(pin); found && !slices.Contains(s.Options.Update, input) {
		pin = old
	}
	s.Ledger.Record(pin)
	return pin.Value
}

// cachedPin shares one answer among the labels that ask the same.
func (s *Session) cachedPin(asked lock.Pin, fresh bool, resolve func() (lock.Pin, error)) (lock.Pin, error) {
	key := digest.Of(asked.Request)
	return s.pins.do(fmt.Sprint(key, fresh), func() (pin lock.Pin, err error) {
		if found, err := s.Store.Get("pin", key, &pin); err != nil || found && !fresh {
			return pin, err
		}
		if pin, err = resolve(); err != nil {
			return pin, err
		}
		return pin, s.Store.Put("pin", key, pin)
	})
}

// A candidate is one way to get an input.
type candidate struct {
	name string
	try  func() (lock.Pin, error)
}

// firstUsable tries the candidates in order. A wrong checksum or key ends the
// search: it is an alarm, not an absence.
func (s *Session) firstUsable(ctx context.Context, what string, candidates []candidate) (lock.Pin, error) {
	var failures []error
	for i, c := range candidates {
		pin, err := c.try()
		if err == nil {
			pin.Provider = c.name
			return pin, nil
		}
		if ctx.Err() != nil || errors.Is(err, fetch.ErrChecksum) || errors.Is(err, fetch.ErrWrongKey) || errors.Is(err, cache.ErrCorrupt) || diag.IsInput(err) {
			return pin, fmt.Errorf("%s from %s: %w", what, c.name, err)
		}
		if i+1 < len(candidates) {
			s.Fetcher.Noticef("%s: %s is not usable (%v); trying %s", what, c.name, err, candidates[i+1].name)
		}
		failures = append(failures, fmt.Errorf("  %s: %w", c.name, err))
	}
	return lock.Pin{}, fmt.Errorf("cannot get %s:\n%w", what, errors.Join(failures...))
}
