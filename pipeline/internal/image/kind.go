package image

import (
	"context"
	"io"

	"gdrstack/pipeline/internal/input/container"
	"gdrstack/pipeline/internal/plan"
	"gdrstack/pipeline/internal/report"
	"gdrstack/pipeline/internal/spec"
)

// A kind is all that tells one kind of image from another.
type kind struct {
	// holds says what the cells must have for such an image.
	holds string
	// lackFix, if set, says what to do when they lack it.
	lackFix string
	// sets returns the jobs of each image.
	sets func(*plan.Plan) []plan.Set
	// spansCells says that one image may hold the jobs of cells that differ in CUDA.
	spansCells bool
	// refuse, if set, says why a chosen image cannot be made.
	refuse func(Request) error
	// name, if set, returns a tag that another program dictates, and the Helm values with which it asks for that.
	name func(Request) (tag string, values *HelmValues, err error)
	// env, if set, is the image's whole environment, in place of that of the packages' env.sh.
	env []string
	// withMeta says that the meta package which the set names goes in too.
	withMeta bool
	// roles are those of the stack's packages that go in.
	roles []report.Role
	// unpacked says that their files go in without the package manager.
	unpacked bool
	// labelsPackages says that each gets a label, by which verify tells the build that they are from.
	labelsPackages bool
	// contents may keep files in the directory scratch.
	contents func(b *imageBuild, ctx context.Context, base *container.System, scratch string, log io.Writer) (contents, error)
	// inspect, if set, returns what is wrong with the installed root, beside the banned files.
	inspect func(*imageBuild, *installedRoot) []string
}

var kinds = map[spec.ImageKind]kind{
	spec.RuntimeImage:  runtimeKind,
	spec.DevelImage:    develKind,
	spec.ModulesImage:  modulesKind,
	spec.OperatorImage: operatorKind,
	spec.NodeImage:     nodeKind,
}
