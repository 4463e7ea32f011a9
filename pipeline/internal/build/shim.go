package build

import (
	"gdrstack/pipeline/internal/build/output"
	"gdrstack/pipeline/internal/build/packaging"
	"gdrstack/pipeline/internal/build/userspace"
	"gdrstack/pipeline/internal/plan"
	"gdrstack/pipeline/internal/spec"
)

// SHIM: all of this file.
const RepoDir = output.RepoDir

type Set = plan.Set

var (
	CheckListed     = output.CheckListed
	OwnRepo         = output.OwnRepo
	Formats         = packaging.Formats
	DriverLibraries = userspace.DriverLibraries
	UserSpaces      = (*plan.Plan).UserSpaces
	ModuleSets      = (*plan.Plan).ModuleSets
	SeriesPackage   = (*plan.Job).SeriesPackage
)

func ModuleName(stack *spec.Stack, job *plan.Job) string { return job.Modulefile(stack) }
