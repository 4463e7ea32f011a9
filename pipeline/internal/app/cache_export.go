package app

import (
	"context"
	"fmt"
	"strings"

	"gdrstack/pipeline/internal/cache/transfer"
	"gdrstack/pipeline/internal/input/container"
	"gdrstack/pipeline/internal/input/pinning"
	"gdrstack/pipeline/internal/input/provision"
	"gdrstack/pipeline/internal/plan"
)

// ExportOptions are the flags of gdrstack cache export.
type ExportOptions struct {
	// To is a directory, a .tar bundle or oci://registry/repository:tag.
	To      string
	Offline bool
	Engines Engines
}

// ExportCache writes every locked input of the stack to a bundle.
func ExportCache(ctx context.Context, env Env, opt ExportOptions) (summary transfer.Summary, err error) {
	if err := transfer.Check(opt.To); err != nil {
		return summary, err
	}
	p, err := env.project()
	if err != nil {
		return summary, err
	}
	options := sessionOptions{engines: opt.Engines, pinning: pinning.Options{Locked: true, Offline: opt.Offline}}
	err = env.withSession(ctx, p, options, func(session *provision.Session, planned *plan.Plan) (err error) {
		for _, job := range planned.Jobs {
			var log strings.Builder
			inputs, err := session.Inputs(ctx, job, &log)
			if err == nil {
				err = session.FetchAll(ctx, inputs, &log)
			}
			if err != nil {
				return fmt.Errorf("%s: %w", job.ID, container.WithLog(err, &log))
			}
		}
		selection := session.Cache.Used()
		selection.Trees = nil // they are made from the files
		summary, err = transfer.Export(ctx, session.Cache, selection, opt.To, session.Fetcher)
		return err
	})
	return summary, err
}
