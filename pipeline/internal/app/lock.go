package app

import (
	"context"
	"errors"
	"slices"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/build/release"
	"gdrstack/pipeline/internal/input/lock"
	"gdrstack/pipeline/internal/input/pinning"
	"gdrstack/pipeline/internal/input/provision"
	"gdrstack/pipeline/internal/input/stock"
	"gdrstack/pipeline/internal/pkgfmt/sign"
	"gdrstack/pipeline/internal/plan"
)

// LockOptions are the flags of gdrstack lock.
type LockOptions struct {
	// Update pins afresh the inputs whose label has one of these words.
	Update  []string
	KeyFile string
	Engines Engines
	// Planned, if set, gets the plan before anything is pinned.
	Planned func(*plan.Plan)
}

// A Locked says what locking did.
type Locked struct {
	Lock    string   `json:"lock"`
	Changed bool     `json:"changed"`
	Changes []string `json:"changes"`
}

// Lock pins every input and counts releases. It compiles nothing.
func Lock(ctx context.Context, env Env, opt LockOptions) (result Locked, err error) {
	p, err := env.project()
	if err != nil {
		return result, err
	}
	options := sessionOptions{engines: opt.Engines, pinning: pinning.Options{Update: opt.Update}}
	err = env.withSession(ctx, p, options, func(session *provision.Session, planned *plan.Plan) error {
		if opt.Planned != nil {
			opt.Planned(planned)
		}
		key, err := configuredKey(p, opt.KeyFile)
		if err != nil && !errors.Is(err, sign.ErrNoKey) {
			return err
		}
		if err := stock.CheckDrivers(ctx, session, planned, len(opt.Update) > 0); err != nil {
			return err
		}
		if _, err := pinAll(ctx, session, planned, key); err != nil {
			return err
		}
		for _, word := range opt.Update {
			if !slices.ContainsFunc(session.Ledger.Pins(), func(pin lock.Pin) bool { return pinning.Matches(word, pin) }) {
				return diag.Usage("--update: the stack has no input %q", word).WithFix("use all, or a word from an input or a for line of the lock")
			}
		}
		result = Locked{Lock: p.LockPath(), Changes: append([]string{}, session.Ledger.Changes()...)}
		result.Changed, err = session.Ledger.Save(true)
		return err
	})
	return result, err
}

// pinAll pins every job of the plan. The key may be nil.
func pinAll(ctx context.Context, session *provision.Session, planned *plan.Plan, key *sign.Key) (*release.Release, error) {
	pinned, err := release.Pin(ctx, session, planned, release.Options{Jobs: planned.Jobs, Key: key})
	if err != nil {
		return nil, err
	}
	return pinned, pinned.Unpinned()
}
