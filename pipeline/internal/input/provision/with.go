package provision

import (
	"context"
	"errors"
	"os"

	"gdrstack/pipeline/internal/cache"
	"gdrstack/pipeline/internal/engine/connect"
	"gdrstack/pipeline/internal/input/project"
	"gdrstack/pipeline/internal/input/settings"
	"gdrstack/pipeline/internal/plan"
)

// ConfigDir is the user's config directory, or "" for a user with no home.
func ConfigDir() string {
	dir, _ := os.UserConfigDir()
	return dir
}

// With opens a session from the user's settings and environment, and calls use
// with the plan, its latest kernels pinned. A plan that is refused touches
// neither the cache nor an engine. An empty cacheDir means the default.
func With(ctx context.Context, p *project.Project, cacheDir string, opt Options, strict bool, use func(*Session, *plan.Plan) error) (err error) {
	planned, err := p.PlanWith(nil)
	if err != nil {
		return err
	}
	if len(opt.Engine.Addresses) == 0 {
		opt.Engine.Addresses = enginesFrom(os.Getenv)
	}
	if err := errors.Join(planned.Err(strict), connect.Check(opt.Engine)); err != nil {
		return err
	}
	if opt.Settings, err = settings.Load(ConfigDir(), os.Getenv); err != nil {
		return err
	}
	if cacheDir == "" {
		if cacheDir, err = cache.DefaultDir(); err != nil {
			return err
		}
	}
	if opt.Store, err = cache.Open(cacheDir); err != nil {
		return err
	}
	defer opt.Store.Close()
	session := Open(p, opt)
	defer func() { err = errors.Join(err, session.Close()) }()

	if opt.Locked && !session.Ledger.Exists() {
		return session.Ledger.Stale()
	}
	if err := session.importCaches(ctx); err != nil {
		return err
	}
	if planned, err = session.pinLatest(ctx, planned); err != nil {
		return err
	}
	if err := planned.Err(strict); err != nil {
		return err
	}
	return use(session, planned)
}
