package layout

import (
	"slices"

	"gdrstack/pipeline/internal/build/inspect"
	"gdrstack/pipeline/internal/pkgfmt"
)

// Check applies the rules that hold for every user-space job to what
// FinishScript left in finishedDir.
func Check(job Job, finishedDir string) ([]inspect.Finding, error) {
	if err := job.validate(); err != nil {
		return nil, err
	}
	done, err := readFinished(finishedDir)
	if err != nil {
		return nil, err
	}
	// elsewhere has what is installed with this tree but not staged in it.
	var elsewhere, libraryDirs []string
	for _, sibling := range job.Siblings {
		elsewhere = append(elsewhere, sibling.Prefix)
		for _, library := range sibling.Libraries {
			libraryDirs = append(libraryDirs, library.Dir)
		}
	}
	runPathDirs := slices.Concat([]string{job.Root}, elsewhere, libraryDirs, job.RunPath, systemDirs(job.Base.Arch))
	for _, part := range job.Parts {
		for _, extra := range part.Extra {
			if extra.Kind != pkgfmt.Dir {
				elsewhere = append(elsewhere, extra.Path)
			}
		}
	}
	provided := func(soname string, runPath []string) bool {
		_, inSystem := done.system[soname]
		return inSystem || inspect.MatchesName(soname, job.DriverLibraries...) || slices.ContainsFunc(job.Siblings, func(s Sibling) bool {
			library, ok := s.Libraries[soname]
			return ok && (slices.Contains(runPath, library.Dir) || slices.Contains(systemDirs(job.Base.Arch), library.Dir))
		})
	}
	return slices.Concat(
		inspect.Outside(done.tree, job.Prefix),
		inspect.Modes(done.tree),
		inspect.Links(done.tree, job.Prefix, elsewhere...),
		inspect.WrongMachine(done.tree, job.Base.Arch),
		inspect.DriverStubs(done.tree),
		inspect.RunPaths(done.tree, runPathDirs...),
		inspect.Unresolved(done.tree, provided),
	), nil
}
