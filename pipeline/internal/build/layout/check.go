package layout

import (
	"slices"

	"gdrstack/pipeline/internal/build/inspect"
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
	var stubs []inspect.Finding
	linked := map[string]SiblingLibrary{}
	if job.DriverPart {
		// A vendor's run path cannot be changed, so it may lead to any absolute directory.
		runPathDirs, linked = []string{"/"}, Libraries(job, done.tree)
	} else {
		stubs = inspect.DriverStubs(done.tree)
	}
	setUID, misnamed := job.checkSetUID(done.tree)
	provided := func(soname string, runPath []string) bool {
		if _, ok := linked[soname]; ok {
			return true
		}
		_, inSystem := done.system[soname]
		return inSystem || inspect.MatchesName(soname, job.DriverLibraries...) || slices.ContainsFunc(job.Siblings, func(s Sibling) bool {
			library, ok := s.Libraries[soname]
			return ok && (job.DriverPart || slices.Contains(runPath, library.Dir) || slices.Contains(systemDirs(job.Base.Arch), library.Dir))
		})
	}
	return slices.Concat(
		inspect.Outside(done.tree, job.Prefix),
		inspect.Modes(done.tree, setUID...),
		misnamed,
		inspect.Links(done.tree, job.Prefix, elsewhere...),
		inspect.WrongMachine(done.tree, job.Base.Arch),
		inspect.SmallPages(done.tree, job.Base.Arch, job.Prebuilt),
		stubs,
		inspect.RunPaths(done.tree, runPathDirs...),
		inspect.Unresolved(done.tree, provided),
	), nil
}

// checkSetUID returns the files that the parts name as set-uid, and a finding for each that is no program of its part.
func (j Job) checkSetUID(tree *inspect.Tree) (named []string, findings []inspect.Finding) {
	for _, part := range j.Parts {
		for _, name := range j.setUID(part) {
			named = append(named, name)
			end, file := tree.Resolve(name)
			suffix, _ := j.partOf(name)
			if file == nil || end != name || suffix != part.Suffix || file.Mode&0o100 == 0 || !file.ELF.Loadable(j.Base.Arch) {
				findings = append(findings, inspect.Finding{Check: "mode", Path: name,
					Message: "is listed under setuid, and is no compiled program of that package; give the program's own path"})
			}
		}
	}
	return named, findings
}
