package pipeline

import (
	"context"

	"gdrstack/pipeline/internal/app"
)

// VerifyOptions are the flags of gdrstack verify, and have their defaults when zero.
type VerifyOptions struct {
	Out, Cache, KeyFile   string
	Engines, Only         []string
	Boot, DKMS, Reproduce bool
	TLS                   TLS
	// Progress gets lines for a person, from any goroutine.
	Progress func(line string)

	Node, Cluster bool
	// UpgradeFrom is the directory, s3://BUCKET/PREFIX or sftp://HOST/PATH of a published repository.
	UpgradeFrom string
	// Upgrade takes the first place that the stack publishes to for UpgradeFrom.
	Upgrade bool
	Jobs    int
	// NodeImage boots the node images that were written to Out.
	NodeImage bool
}

// A Check is the result of one check on one kind of node.
type Check struct {
	// Node names the distro, the architecture and the package format.
	Node string
	// Job is empty for a check of the whole node.
	Job    string
	Name   string
	Passed bool
	// Detail says why it failed, or what exactly a pass means.
	Detail string
	Output []string
	// Skipped says that the check could not be made, and Detail why. Passed is then true.
	Skipped bool
	// Console is the log of the guest that it ran in, as a path from the output directory.
	Console string
}

// Verify installs a build from its signed repository in clean containers, and
// runs its checks. When some fail, all come back beside the error.
func (s *Stack) Verify(ctx context.Context, opt VerifyOptions) ([]Check, error) {
	env, err := s.env(opt.Out, opt.Cache, opt.Progress)
	if err != nil {
		return nil, err
	}
	verified, err := app.Verify(ctx, env, app.VerifyOptions{
		Only: opt.Only, Boot: opt.Boot, DKMS: opt.DKMS, Reproduce: opt.Reproduce,
		Node: opt.Node, NodeImage: opt.NodeImage, Cluster: opt.Cluster, UpgradeFrom: opt.UpgradeFrom, Upgrade: opt.Upgrade, Jobs: max(opt.Jobs, 0),
		KeyFile: opt.KeyFile, Engines: engines(opt.Engines, opt.TLS), Events: eventLines(env),
	})
	if verified == nil {
		return nil, err
	}
	checks := make([]Check, len(verified.Results))
	for i, r := range verified.Results {
		checks[i] = Check{
			Node: r.Node, Job: r.Job, Name: r.Check, Passed: r.Passed, Detail: r.Detail, Output: r.Output,
			Skipped: r.Skipped, Console: r.Console,
		}
	}
	return checks, err
}
