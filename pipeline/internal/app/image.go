package app

import (
	"context"

	"gdrstack/pipeline/internal/image"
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
	err = env.withSession(ctx, p, sessionOptions{engines: opt.Engines}, func(session *provision.Session, planned *plan.Plan) error {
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
			Builds: builds, Out: env.OutDir, Repository: opt.Repository, Push: opt.Push, Layout: opt.Layout,
		})
		if err != nil {
			return err
		}
		if opt.Push {
			env.warnOfLicenses(maker.Jobs())
		}
		made, err = maker.Run(ctx)
		return err
	})
	return made, err
}
