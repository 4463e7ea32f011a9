package app

import (
	"cmp"
	"context"
	"os"
	"runtime"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/build"
	"gdrstack/pipeline/internal/input/provision"
	"gdrstack/pipeline/internal/plan"
	"gdrstack/pipeline/internal/report"
	"gdrstack/pipeline/internal/verify"
	"gdrstack/pipeline/internal/verify/reproduce"
)

// VerifyOptions are the flags of gdrstack verify.
type VerifyOptions struct {
	Only                      []string
	Boot, DKMS, Node, Cluster bool
	// UpgradeFrom is the directory or s3://BUCKET/PREFIX of a published repository.
	UpgradeFrom string
	// Upgrade takes the stack's first destination for UpgradeFrom.
	Upgrade bool
	// Jobs is the number of cores to use; zero means all.
	Jobs int
	// Reproduce builds again and compares the packages, in place of installing them.
	Reproduce bool
	KeyFile   string
	Engines   Engines
	// Events, if set, gets those of the second build, from any goroutine.
	Events func(Event)
}

// ReproducedDir is where, in the output directory, the second build goes.
const ReproducedDir = reproduce.Dir

// A Check is the result of one check on one kind of node.
type Check = verify.Result

// A Verified is the result of verifying a build.
type Verified struct {
	Passed  bool    `json:"passed"`
	Results []Check `json:"results"`
}

// Verify tests the build in the output directory. When checks fail, the result comes back beside the error.
func Verify(ctx context.Context, env Env, opt VerifyOptions) (verified *Verified, err error) {
	if opt.Reproduce && (opt.Boot || opt.DKMS) {
		return nil, diag.Usage("reproducing a build installs nothing, so it can neither boot nor run DKMS")
	}
	if opt.Reproduce && (opt.Node || opt.Cluster || opt.Upgrade || opt.UpgradeFrom != "") {
		return nil, diag.Usage("reproducing a build installs nothing, so it cannot boot a node")
	}
	if opt.Jobs < 0 {
		return nil, diag.Usage("--jobs cannot be negative")
	}
	p, err := env.project()
	if err != nil {
		return nil, err
	}
	from, err := openPublished(ctx, p, opt)
	if err != nil {
		return nil, err
	}
	options := sessionOptions{engines: opt.Engines}
	if first, err := report.Read(env.OutDir); opt.Reproduce && err == nil {
		shard, _ := plan.ParseShard(first.Shard) // reproduce.Run reports a fault in the report
		options.pinning.Locked = lockedForShard(p, shard)
	}
	err = env.withSession(ctx, p, options, func(session *provision.Session, planned *plan.Plan) (err error) {
		var results []Check
		if opt.Reproduce {
			results, err = env.reproduce(ctx, session, planned, opt)
		} else {
			results, err = verify.Run(ctx, session, planned, verify.Options{
				Out: env.OutDir, Only: opt.Only, Boot: opt.Boot, DKMS: opt.DKMS, Emulate: os.Getenv("GDRSTACK_NO_KVM") != "",
				Node: opt.Node || from.empty, UpgradeFrom: from.repo, Cluster: opt.Cluster, Jobs: cmp.Or(opt.Jobs, runtime.GOMAXPROCS(0)),
			})
			if from.empty && len(results) > 0 {
				results = append(results, from.skip())
			}
		}
		if len(results) > 0 || err == nil {
			verified = &Verified{Passed: err == nil, Results: results}
		}
		return err
	})
	return verified, err
}

func (env Env) reproduce(ctx context.Context, session *provision.Session, planned *plan.Plan, opt VerifyOptions) ([]Check, error) {
	// Whoever checks a build need not have its key, and must not raise its releases.
	key, _, err := env.keyOrOwn(session.Project, opt.KeyFile)
	if err != nil {
		return nil, err
	}
	return reproduce.Run(ctx, session, planned, build.Options{Out: env.OutDir, Only: opt.Only, Jobs: opt.Jobs, Key: key, Events: opt.Events})
}
