package app

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"gdrstack/pipeline/internal/cache"
	"gdrstack/pipeline/internal/engine"
	"gdrstack/pipeline/internal/engine/connect"
	"gdrstack/pipeline/internal/input/pinning"
	"gdrstack/pipeline/internal/input/project"
	"gdrstack/pipeline/internal/input/provision"
	"gdrstack/pipeline/internal/input/stock"
	"gdrstack/pipeline/internal/plan"
)

// Engines says where containers run. With no address, $GDRSTACK_ENGINE does.
type Engines = connect.Options

const engineVariable = "GDRSTACK_ENGINE"

func splitAddresses(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return r == ',' })
}

func withDefaultAddresses(engines Engines) Engines {
	if len(engines.Addresses) == 0 {
		engines.Addresses = splitAddresses(os.Getenv(engineVariable))
	}
	return engines
}

// UsesEmbedded reports whether containers would run in this process.
func UsesEmbedded(engines Engines) bool { return connect.UsesEmbedded(withDefaultAddresses(engines)) }

// sessionOptions are those of a command that pins inputs and may run containers.
type sessionOptions struct {
	engines Engines
	pinning pinning.Options
	// strict refuses a plan with any refusal.
	strict bool
	// cacheFrom names exported caches to import first.
	cacheFrom []string
}

// withSession calls use with a session on the stack, and the plan with its latest
// kernels pinned. A plan that is refused touches neither the cache nor an engine.
func (env Env) withSession(ctx context.Context, p *project.Project, opt sessionOptions, use func(*provision.Session, *plan.Plan) error) (err error) {
	planned, err := p.PlanWith(nil)
	if err != nil {
		return err
	}
	opt.engines = withDefaultAddresses(opt.engines)
	if err := errors.Join(planned.Err(opt.strict), connect.Check(opt.engines)); err != nil {
		return err
	}
	user, err := loadSettings()
	if err != nil {
		return err
	}
	store, err := env.openCache(ctx)
	if err != nil {
		return err
	}
	defer store.Close()
	session := provision.Open(p, provision.Options{Cache: store, Settings: user, Engine: env.starter(opt.engines, store), Pinning: opt.pinning, Notice: env.Notice})
	defer func() { err = errors.Join(err, session.Close()) }()

	if opt.pinning.Locked && !session.Ledger.Exists() {
		return session.Ledger.Stale()
	}
	if err := importCaches(ctx, session, opt.cacheFrom); err != nil {
		return err
	}
	if planned, err = session.Runner.PinLatest(ctx, planned); err != nil {
		return err
	}
	if err := planned.Err(opt.strict); err != nil {
		return err
	}
	if err := stock.RecallDrivers(session, planned); err != nil {
		return err
	}
	return use(session, planned)
}

// starter returns the function that starts the engines, which keep their state in the cache.
func (env Env) starter(engines Engines, store *cache.Store) func(context.Context) (engine.Engine, error) {
	engines.StateDir, engines.Notice = store.EngineDir(), env.Notice
	engines.DaggerDir = filepath.Join(store.Dir(), "dagger-inputs")
	return connect.Starter(engines)
}

// lockedForShard reports whether a run must leave the lock as it is: shards
// that each changed it would count releases apart.
func lockedForShard(p *project.Project, shard plan.Shard) bool {
	return shard.Count > 0 && p.Lock != nil
}
