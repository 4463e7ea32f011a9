package app

import (
	"context"
	"errors"

	"gdrstack/pipeline/internal/cache"
	"gdrstack/pipeline/internal/cache/transfer"
	"gdrstack/pipeline/internal/input/provision"
)

// checkCachePlaces refuses a malformed --cache-from or --cache-to. A well-formed one that fails
// only costs time, so it gives a warning and the build goes on.
func checkCachePlaces(opt BuildOptions) (err error) {
	for _, place := range opt.CacheFrom {
		err = errors.Join(err, transfer.Check(place))
	}
	if opt.CacheTo != "" {
		err = errors.Join(err, transfer.Check(opt.CacheTo))
	}
	return err
}

// importCaches fails only if it is interrupted.
func importCaches(ctx context.Context, session *provision.Session, places []string) error {
	for _, place := range places {
		summary, err := transfer.Import(ctx, session.Cache, place, session.Fetcher)
		if noteTransfer(ctx, session, "imported", summary, err); ctx.Err() != nil {
			return ctx.Err()
		}
	}
	return nil
}

// exportResults fails only if it is interrupted.
func exportResults(ctx context.Context, session *provision.Session, results cache.Selection, place string) error {
	summary, err := transfer.Export(ctx, session.Cache, results, place, session.Fetcher)
	noteTransfer(ctx, session, "exported", summary, err)
	return ctx.Err()
}

func noteTransfer(ctx context.Context, session *provision.Session, verb string, summary transfer.Summary, err error) {
	if err == nil {
		session.Fetcher.Noticef("%s %s", verb, summary)
	} else if ctx.Err() == nil {
		session.Fetcher.Noticef("warning: %v", err)
	}
}
