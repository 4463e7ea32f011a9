package app

import (
	"cmp"
	"context"
	"errors"
	"os"
	"runtime"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/build"
	"gdrstack/pipeline/internal/image"
	"gdrstack/pipeline/internal/input/provision"
	"gdrstack/pipeline/internal/plan"
	"gdrstack/pipeline/internal/report"
	"gdrstack/pipeline/internal/spec"
	"gdrstack/pipeline/internal/verify"
	"gdrstack/pipeline/internal/verify/reproduce"
)

// VerifyOptions are the flags of gdrstack verify.
type VerifyOptions struct {
	Only                      []string
	Boot, DKMS, Node, Cluster bool
	// NodeImage boots the node images in the output directory.
	NodeImage bool
	// UpgradeFrom is the directory or the address of a published repository.
	UpgradeFrom string
	// Upgrade takes the stack's first destination for UpgradeFrom.
	Upgrade bool
	// Jobs is the number of cores to use; zero means all.
	Jobs int
	// Program is the command's own file. Booted nodes run its doctor.
	Program string
	// Reproduce builds again and compares the packages, in place of installing them.
	Reproduce bool
	KeyFile   string
	Engines   Engines
	// Events, if set, gets those of the second build, from any goroutine.
	Events func(Event)
}

// ReproducedDir is where, in the output directory, the second build goes.
const ReproducedDir = reproduce.Dir

func (opt VerifyOptions) asked() report.Asked {
	return report.Asked{
		Boot: opt.Boot, DKMS: opt.DKMS, Node: opt.Node, Upgrade: opt.Upgrade || opt.UpgradeFrom != "", Cluster: opt.Cluster, Only: opt.Only,
		NodeImage: opt.NodeImage,
	}
}

// IsPlain reports whether the options ask for the checks in containers, all of them and no others.
func (opt VerifyOptions) IsPlain() bool {
	return !opt.Reproduce && len(opt.Only) == 0 && len(opt.asked().Names()) == 0
}

// A Check is the result of one check on one kind of node.
type Check = verify.Result

// A Verified is the result of verifying a build.
type Verified struct {
	Passed  bool    `json:"passed"`
	Results []Check `json:"results"`
}

// Verify tests the build in the output directory. When checks fail, the result comes back beside the error.
func Verify(ctx context.Context, env Env, opt VerifyOptions) (*Verified, error) {
	if opt.Reproduce && (opt.Boot || opt.DKMS) {
		return nil, diag.Usage("reproducing a build installs nothing, so it can neither boot nor run DKMS")
	}
	if opt.Reproduce && (opt.Node || opt.NodeImage || opt.Cluster || opt.Upgrade || opt.UpgradeFrom != "") {
		return nil, diag.Usage("reproducing a build installs nothing, so it cannot boot a node")
	}
	if err := checkJobs(opt.Jobs); err != nil {
		return nil, err
	}
	var results []Check
	var err error
	if opt.Reproduce {
		results, err = env.reproduce(ctx, opt)
	} else {
		results, err = env.verifyAndRecord(ctx, opt)
	}
	if len(results) == 0 && err != nil {
		return nil, err
	}
	return &Verified{Passed: err == nil, Results: results}, err
}

func (env Env) verifyAndRecord(ctx context.Context, opt VerifyOptions) (results []Check, err error) {
	record, err := startRecord(env.OutDir, opt)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, record.finish(results, cmp.Or(err, ctx.Err()))) }()
	p, err := env.project()
	if err != nil {
		return nil, err
	}
	from, err := openPublished(ctx, p, opt)
	if err != nil {
		return nil, err
	}
	record.Asked.UpgradeFrom = from.location
	err = env.withSession(ctx, p, sessionOptions{engines: opt.Engines}, func(session *provision.Session, planned *plan.Plan) (err error) {
		record.noteScope(planned)
		var images map[spec.Axes]string
		if opt.NodeImage {
			if images = image.WrittenNodes(planned, env.OutDir); len(images) == 0 {
				return diag.Usage("%s has no node image of this stack", env.OutDir).WithFix("run gdrstack image --kind node, without --push")
			}
		}
		results, err = verify.Run(ctx, session, planned, verify.Options{
			Out: env.OutDir, Only: opt.Only, Boot: opt.Boot, DKMS: opt.DKMS, Emulate: os.Getenv("GDRSTACK_NO_KVM") != "",
			Node: opt.Node || from.empty, UpgradeFrom: from.repo, Cluster: opt.Cluster, Program: opt.Program, Jobs: cmp.Or(opt.Jobs, runtime.GOMAXPROCS(0)),
			NodeImages: images,
		})
		return err
	})
	if from.empty && len(results) > 0 {
		results = append(results, from.skip())
	}
	return results, err
}

// reproduce leaves the report as it is, since it says nothing of how the packages install.
func (env Env) reproduce(ctx context.Context, opt VerifyOptions) (results []Check, err error) {
	p, err := env.project()
	if err != nil {
		return nil, err
	}
	options := sessionOptions{engines: opt.Engines}
	if first, err := report.Read(env.OutDir); err == nil {
		shard, _ := plan.ParseShard(first.Shard) // reproduce.Run reports a fault in the report
		options.pinning.Locked = lockedForShard(p, shard)
	}
	err = env.withSession(ctx, p, options, func(session *provision.Session, planned *plan.Plan) error {
		// Whoever checks a build need not have its key, and must not raise its releases.
		key, _, err := env.keyOrOwn(p, opt.KeyFile)
		if err != nil {
			return err
		}
		results, err = reproduce.Run(ctx, session, planned, build.Options{Out: env.OutDir, Only: opt.Only, Jobs: opt.Jobs, Key: key, Events: opt.Events})
		return err
	})
	return results, err
}
