// Package pinning decides what each input is: from the lock, else as this
// machine first saw it, else by asking the network.
package pinning

import (
	"fmt"
	"slices"
	"strings"

	"gdrstack/pipeline/internal/base/digest"
	"gdrstack/pipeline/internal/base/once"
	"gdrstack/pipeline/internal/cache"
	"gdrstack/pipeline/internal/input/lock"
)

// UpdateAll is the word of Options.Update that means every input.
const UpdateAll = "all"

// Options say where a Pinner may take its answers from.
type Options struct {
	// Locked refuses an input that the lock lacks.
	Locked  bool
	Offline bool
	// Update pins afresh the inputs whose label has one of these words.
	Update []string
	// Preview leaves empty the answers that the lock lacks, and asks nobody.
	Preview bool
}

// A Pinner answers requests for inputs, and records the answers in a ledger. It is safe for concurrent use.
type Pinner struct {
	ledger *lock.Ledger
	cache  *cache.Store
	opt    Options
	pins   once.Map[lock.Pin]
}

// New returns a Pinner that starts from the ledger's lock.
func New(ledger *lock.Ledger, store *cache.Store, opt Options) *Pinner {
	return &Pinner{ledger: ledger, cache: store, opt: opt}
}

// Locked reports whether the lock must stay as it is.
func (p *Pinner) Locked() bool { return p.opt.Locked }

// OutsideLock returns a Pinner for inputs that nothing is built on, and that so are no part of the lock.
func (p *Pinner) OutsideLock() *Pinner {
	opt := p.opt
	opt.Locked = false
	return New(lock.NewLedger("", nil), p.cache, opt)
}

// Matches reports whether a word of Options.Update means a pin.
func Matches(word string, pin lock.Pin) bool {
	words := strings.FieldsFunc(pin.Label(), func(r rune) bool { return r == ' ' || r == '/' })
	return word == UpdateAll || word == pin.Label() || slices.Contains(words, word) ||
		word == "kernel" && pin.Input == lock.LatestInput
}

// Pin answers a request from the lock, else from the cache, else with resolve.
func (p *Pinner) Pin(input, label string, request digest.Request, resolve func() (lock.Pin, error)) (lock.Pin, error) {
	asked := lock.Pin{Input: input, For: label, Request: digest.OfRequest(input, request)}
	return p.pins.Do(asked.Label()+asked.Request, func() (lock.Pin, error) {
		update := slices.ContainsFunc(p.opt.Update, func(word string) bool { return Matches(word, asked) })
		pin, found := p.ledger.Find(asked)
		if !found && p.opt.Locked {
			return pin, p.ledger.Stale(p.ledger.Missing(asked))
		}
		if (!found || update) && !p.opt.Preview {
			// What is latest is asked afresh; all else stays as this machine first saw it.
			fresh := update || input == lock.LatestInput && !p.opt.Offline
			var err error
			if pin, err = p.cached(asked, fresh, resolve); err != nil {
				return pin, err
			}
		}
		pin.Input, pin.For, pin.Request = asked.Input, asked.For, asked.Request
		pin = pin.WithoutTokens()
		p.ledger.Record(pin)
		return pin, nil
	})
}

// Hold locks a choice of the stack, and returns the locked one, which only an update by name moves.
func (p *Pinner) Hold(input, label, value string) string {
	pin := lock.Pin{Input: input, For: label, Request: digest.OfChoice(input), Value: value}
	if old, found := p.ledger.Find(pin); found && !slices.Contains(p.opt.Update, input) {
		pin = old
	}
	p.ledger.Record(pin)
	return pin.Value
}

// pinRecord is the kind of the cache's records of what this machine first saw.
const pinRecord = "pin"

// Forget drops this machine's answer to a pin's request, so that the next run asks again.
func (p *Pinner) Forget(pin lock.Pin) error { return p.cache.Delete(pinRecord, digest.Of(pin.Request)) }

// cached shares one answer among the labels that ask the same.
func (p *Pinner) cached(asked lock.Pin, fresh bool, resolve func() (lock.Pin, error)) (lock.Pin, error) {
	key := digest.Of(asked.Request)
	return p.pins.Do(fmt.Sprint(key, fresh), func() (pin lock.Pin, err error) {
		if found, err := p.cache.Get(pinRecord, key, &pin); err != nil || found && !fresh {
			return pin, err
		}
		if pin, err = resolve(); err != nil {
			return pin, err
		}
		return pin, p.cache.Put(pinRecord, key, pin.WithoutTokens())
	})
}
