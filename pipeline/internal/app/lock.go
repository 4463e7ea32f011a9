package app

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/build/release"
	"gdrstack/pipeline/internal/image"
	"gdrstack/pipeline/internal/input/lock"
	"gdrstack/pipeline/internal/input/pinning"
	"gdrstack/pipeline/internal/input/provision"
	"gdrstack/pipeline/internal/pkgfmt/sign"
	"gdrstack/pipeline/internal/plan"
	"gdrstack/pipeline/internal/repo"
	"gdrstack/pipeline/internal/report"
	"gdrstack/pipeline/internal/spec"
)

// LockOptions are the flags of gdrstack lock.
type LockOptions struct {
	// Update pins afresh the inputs whose label has one of these words.
	Update []string
	// After names repositories whose releases the lock must follow.
	After []string
	// From names the shards' output directories, whose packages are compared with those.
	From []string
	// Downgrade lets this gdrstack raise releases in the lock of a newer one.
	Downgrade bool
	KeyFile   string
	Engines   Engines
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
	published, err := env.published(ctx, opt.After, opt.From)
	if err != nil {
		return result, err
	}
	options := sessionOptions{engines: opt.Engines, pinning: pinning.Options{Update: opt.Update, Locking: true}}
	err = env.withSession(ctx, p, options, func(session *provision.Session, planned *plan.Plan) error {
		if opt.Planned != nil {
			opt.Planned(planned)
		}
		key, err := configuredKey(p, opt.KeyFile)
		if err != nil && !errors.Is(err, sign.ErrNoKey) {
			return err
		}
		if len(opt.After) > 0 {
			session.Ledger.AcceptEdits()
		}
		if opt.Downgrade {
			session.Ledger.Downgrade()
		}
		if _, err := pinAll(ctx, session, planned, release.Options{Key: key, After: published, Survey: release.StopAtAny}); err != nil {
			return err
		}
		dropped, err := image.Lock(ctx, session, planned)
		if err != nil {
			return err
		}
		pins := append(session.Ledger.Pins(), dropped...)
		for _, word := range opt.Update {
			// The lock has a pin for a driver only if that is not from the first provider, and for an image only once that is made.
			if word != spec.NodeDriverInput && word != lock.ImagesInput &&
				!slices.ContainsFunc(pins, func(pin lock.Pin) bool { return pinning.Matches(word, pin) }) {
				return diag.Usage("--update: the stack has no input %q", word).WithFix("use all, or a word from an input or a for line of the lock")
			}
		}
		result = Locked{Lock: p.LockPath(), Changes: append([]string{}, session.Ledger.Changes()...)}
		result.Changed, err = session.Ledger.Save(true)
		return err
	})
	return result, err
}

// published returns all that some repositories ever had, compared with the build if there is one.
func (env Env) published(ctx context.Context, locations, from []string) (all []repo.Released, err error) {
	if len(locations) == 0 {
		if len(from) > 0 {
			return nil, diag.Usage("--from names a build to compare with a repository, and none is named").WithFix("add --after REPO")
		}
		return nil, nil
	}
	for _, location := range locations {
		if location == "" {
			return nil, diag.Usage("--after is empty").WithFix("give the directory or the address that you publish to")
		}
		source, err := openRepo(location)
		if err != nil {
			return nil, err
		}
		released, err := source.Released(ctx)
		if err != nil {
			return nil, err
		}
		all = append(all, released...)
	}
	if _, err := os.Stat(filepath.Join(env.OutDir, report.File)); len(from) == 0 && errors.Is(err, fs.ErrNotExist) {
		return all, nil
	}
	outputs, err := env.readOutputs(from)
	if err != nil {
		return nil, err
	}
	return release.Compared(all, outputs)
}

// pinAll pins every job of the plan.
func pinAll(ctx context.Context, session *provision.Session, planned *plan.Plan, opt release.Options) (*release.Release, error) {
	opt.Jobs = planned.Jobs
	pinned, err := release.Pin(ctx, session, planned, opt)
	if err != nil {
		return nil, err
	}
	return pinned, pinned.Unpinned()
}
