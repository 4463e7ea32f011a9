package app

import (
	"context"

	"gdrstack/pipeline/internal/image"
	"gdrstack/pipeline/internal/input/pinning"
	"gdrstack/pipeline/internal/input/provision"
	"gdrstack/pipeline/internal/plan"
)

// ImageOptions are the flags of gdrstack image.
type ImageOptions struct {
	Kinds []string
	// Cell holds AXIS=VALUE pairs that a cell must have.
	Cell         string
	Repository   string
	Push, Layout bool
	// Locked refuses an image that the lock does not pin whole.
	Locked bool
	// From names the shards' output directories.
	From    []string
	Engines Engines
}

// An Image is one that was made.
type Image = image.Result

// Images makes images from a build's packages. When one fails, those before it come back beside the error.
func Images(ctx context.Context, env Env, opt ImageOptions) (made []Image, err error) {
	p, err := env.project()
	if err != nil {
		return nil, err
	}
	options := sessionOptions{engines: opt.Engines, pinning: pinning.Options{Locked: opt.Locked}}
	err = env.withSession(ctx, p, options, func(session *provision.Session, planned *plan.Plan) error {
		cell, err := parseSelector(planned.Catalog, "--cell", opt.Cell)
		if err != nil {
			return err
		}
		wanted, err := image.Choose(planned, image.Choice{Kinds: opt.Kinds, Cell: cell})
		if err != nil {
			return err
		}
		builds, err := env.readOutputs(opt.From)
		if err != nil {
			return err
		}
		maker, err := image.NewMaker(session, wanted, image.Options{
			Builds: builds, Out: env.OutDir, Repository: opt.Repository, Push: opt.Push, Layout: opt.Layout, Limited: env.warnOfLicense,
		})
		if err != nil {
			return err
		}
		if opt.Push {
			env.warnOfLicenses(maker.Jobs())
		}
		made, err = maker.Run(ctx)
		// The images are made, so a lock that cannot be written does not fail the command.
		if changed, saveErr := session.Ledger.SaveImagePins(); saveErr != nil {
			env.noticef("warning: the images' pins are not in the lock: %v", saveErr)
		} else if changed {
			env.noticef("updated %s; commit it", p.LockPath())
		}
		return err
	})
	return made, err
}
