// Package pinning decides what each input is: from the lock, else as this
// machine first saw it, else by asking the network.
package pinning

import (
	"fmt"
	"slices"
	"strings"

	"gdrstack/pipeline/internal/base/diag"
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
	// Locking is set when the run writes a lock even if there is none yet.
	Locking bool
	// Notice, if set, gets warnings.
	Notice func(string)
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

// WritesLock reports whether the answers go into a lock.
func (p *Pinner) WritesLock() bool { return !p.opt.Locked && (p.opt.Locking || p.ledger.Exists()) }

// Online reports whether the run may look up what the lock lacks.
func (p *Pinner) Online() bool { return !p.opt.Locked && !p.opt.Offline && !p.opt.Preview }

// Updating returns the words of Options.Update.
func (p *Pinner) Updating() []string { return p.opt.Update }

// OutsideLock returns a Pinner for inputs that nothing is built on, and that so are no part of the lock.
func (p *Pinner) OutsideLock() *Pinner {
	opt := p.opt
	opt.Locked, opt.Locking = false, false
	return New(lock.NewLedger("", nil), p.cache, opt)
}

// Matches reports whether a word of Options.Update means a pin.
func Matches(word string, pin lock.Pin) bool {
	words := strings.FieldsFunc(pin.Label(), func(r rune) bool { return r == ' ' || r == '/' })
	return word == UpdateAll || word == pin.Label() || slices.Contains(words, word) ||
		word == "kernel" && pin.Input == lock.LatestInput
}

// A Question asks for one input.
type Question struct {
	Input, Label string
	Request      digest.Request
	// Earlier are other requests whose locked answers also answer this one.
	Earlier []Earlier
	// Cached, if set, stands for Request in what this machine remembers.
	Cached digest.Request
	// Fresh passes over what this machine remembers.
	Fresh bool
}

// An Earlier is a request as an earlier catalogue or gdrstack put it.
type Earlier struct {
	Request digest.Request
	// Provider, if set, is the one that the answer must have come from.
	Provider string
}

// Pin is Ask for a request that has always had one form.
func (p *Pinner) Pin(input, label string, request digest.Request, resolve func() (lock.Pin, error)) (lock.Pin, error) {
	return p.Ask(Question{Input: input, Label: label, Request: request}, resolve)
}

// Ask answers a question from the lock, else from the cache, else with resolve.
func (p *Pinner) Ask(q Question, resolve func() (lock.Pin, error)) (lock.Pin, error) {
	asked := q.pin(q.Request)
	return p.pins.Do(asked.Label()+asked.Request, func() (lock.Pin, error) {
		update := p.Updates(q)
		pin, found := p.Find(q)
		if !found && p.opt.Locked {
			return pin, p.ledger.Unlocked(asked)
		}
		if (!found || update) && !p.opt.Preview {
			// What is latest is asked afresh; all else stays as this machine first saw it.
			fresh := update || (q.Fresh || q.Input == lock.LatestInput) && !p.opt.Offline
			var err error
			if pin, err = p.cached(q, fresh, resolve); err != nil {
				return pin, err
			}
		} else if found {
			asked.Request = pin.Request
		}
		pin.Input, pin.For, pin.Request = asked.Input, asked.For, asked.Request
		pin = pin.WithoutTokens()
		p.ledger.Record(pin)
		return pin, nil
	})
}

// Updates reports whether the run is to answer a question afresh.
func (p *Pinner) Updates(q Question) bool {
	return slices.ContainsFunc(p.opt.Update, func(word string) bool { return Matches(word, lock.Pin{Input: q.Input, For: q.Label}) })
}

// Find returns the lock's answer to a question, in any of its forms.
func (p *Pinner) Find(q Question) (lock.Pin, bool) {
	for _, form := range append([]Earlier{{Request: q.Request}}, q.Earlier...) {
		if pin, found := p.ledger.Find(q.pin(form.Request)); found && (form.Provider == "" || form.Provider == pin.Provider) {
			return pin, true
		}
	}
	return lock.Pin{}, false
}

// Known returns the answer that Ask would give without resolving anything, if there is one. It records nothing.
func (p *Pinner) Known(q Question) (pin lock.Pin, known bool) {
	if p.Updates(q) {
		return pin, false
	}
	if pin, known = p.Find(q); known {
		return pin, true
	}
	known, err := p.cache.Get(pinRecord, q.cacheKey(), &pin)
	return pin, known && err == nil
}

func (q Question) pin(request digest.Request) lock.Pin {
	return lock.Pin{Input: q.Input, For: q.Label, Request: digest.OfRequest(q.Input, request)}
}

func (q Question) cacheKey() string {
	if q.Cached != nil {
		return digest.Of(q.pin(q.Cached).Request)
	}
	return digest.Of(q.pin(q.Request).Request)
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

// A record is a pin as the cache keeps it.
type record struct {
	lock.Pin
	Doubt string `json:"doubt,omitempty"`
}

// cached shares one answer among the labels that ask the same.
func (p *Pinner) cached(q Question, fresh bool, resolve func() (lock.Pin, error)) (lock.Pin, error) {
	key := q.cacheKey()
	return p.pins.Do(fmt.Sprint(key, fresh), func() (lock.Pin, error) {
		var seen record
		found, err := p.cache.Get(pinRecord, key, &seen)
		// Offline, what an earlier gdrstack saw is the only answer that there can be.
		for i := 0; p.opt.Offline && !found && err == nil && i < len(q.Earlier); i++ {
			form := q.Earlier[i]
			found, err = p.cache.Get(pinRecord, digest.Of(q.pin(form.Request).Request), &seen)
			found = found && (form.Provider == "" || form.Provider == seen.Provider)
		}
		if err != nil || found && !fresh {
			if seen.Doubt != "" && p.WritesLock() && p.opt.Notice != nil {
				p.opt.Notice(fmt.Sprintf("warning: %s %s is from %s, because an earlier run could not use %s", q.Input, q.Label, seen.Provider, seen.Doubt) +
					diag.FixLine(fmt.Sprintf("to choose again, run gdrstack lock --update %q", q.Input+" "+q.Label)))
			}
			return seen.Pin, err
		}
		pin, err := resolve()
		if err != nil {
			return pin, err
		}
		doubt := pin.Doubt
		pin.Doubt = ""
		return pin, p.cache.Put(pinRecord, key, record{pin.WithoutTokens(), doubt})
	})
}
