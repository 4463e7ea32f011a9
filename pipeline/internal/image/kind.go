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
	// sets returns the jobs of each image.
	sets func(*plan.Plan) []plan.Set
	// roles are those of the stack's packages that go in.
	roles []report.Role
	// unpacked says that their files go in without the package manager.
	unpacked bool
	// contents may keep files in the directory scratch.
	contents func(b *imageBuild, ctx context.Context, base *container.System, scratch string, log io.Writer) (contents, error)
}

var kinds = map[spec.ImageKind]kind{
	spec.RuntimeImage: runtimeKind,
	spec.DevelImage:   develKind,
	spec.ModulesImage: modulesKind,
}
