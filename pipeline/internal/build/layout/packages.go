package layout

import (
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"slices"

	"gdrstack/pipeline/internal/build/inspect"
	"gdrstack/pipeline/internal/pkgfmt"
)

// Packages returns the job's packages, in the order of its parts. finishedDir
// is Job.Out after FinishScript, and the packages' files stay there. For the
// tar format they have no relations to the system.
func Packages(job Job, finishedDir string, format pkgfmt.Format) ([]pkgfmt.Package, error) {
	if err := job.validate(); err != nil {
		return nil, err
	}
	done, err := readFinished(finishedDir)
	if err != nil {
		return nil, err
	}
	entries, err := job.split(done.tree)
	if err != nil {
		return nil, err
	}
	link := newLinker(job, done.tree)
	symbols := link.symbols(done.tree)
	var packages []pkgfmt.Package
	for _, part := range job.allParts() {
		staged, kept := entries[part.Suffix]
		if !kept {
			continue
		}
		pkg := job.newPackage(part)
		for _, entry := range staged {
			file := job.packedFile(part, entry, done.tree.Dir)
			// Whoever unpacks a tarball would own the file.
			if format != pkgfmt.Tar && slices.Contains(job.setUID(part), entry.Path) {
				file.Mode |= fs.ModeSetuid
			}
			pkg.Files = append(pkg.Files, file)
		}
		pkg.Files = OwnDirectories(job.Root, pkg.Files)

		if name := symbols[part.Suffix]; name != "" {
			pkg.Provides = append(pkg.Provides, pkgfmt.Relation{Name: name})
		}
		needs := link.needsOf(part, staged, done.tree)
		for _, suffix := range slices.Sorted(maps.Keys(needs.parts)) {
			if _, kept := entries[suffix]; kept {
				pkg.Depends = append(pkg.Depends, pkgfmt.Relation{Name: job.PackageName(suffix), Op: "=", Version: pkg.FullVersion()})
			}
		}
		for _, name := range slices.Sorted(maps.Keys(needs.siblings)) {
			pkg.Depends = append(pkg.Depends, pkgfmt.Relation{Name: name})
		}
		system, err := needs.systemRelations(done.system, format)
		if err != nil {
			return nil, fmt.Errorf("package %s: %w", pkg.Name, err)
		}
		pkg.Depends = append(pkg.Depends, system...)
		needs.addInterpreters(&pkg, format)
		packages = append(packages, pkg)
	}
	return packages, nil
}

// newPackage returns a part's package before its staged files are added. It shares no slice with the job.
func (j Job) newPackage(part Part) pkgfmt.Package {
	pkg := j.Base
	if part.Suffix != "" {
		pkg.Files, pkg.Scripts = nil, pkgfmt.Scripts{}
		pkg.Depends, pkg.Recommends, pkg.Provides, pkg.Conflicts, pkg.Replaces = nil, nil, nil, nil, nil
	}
	pkg.Name = j.PackageName(part.Suffix)
	pkg.Summary = cmp.Or(part.Summary, pkg.Summary)
	pkg.Files = slices.Clone(pkg.Files)
	pkg.Depends = slices.Concat(pkg.Depends, part.Depends)
	pkg.Recommends = slices.Concat(pkg.Recommends, part.Recommends)
	pkg.Provides, pkg.Conflicts, pkg.Replaces = slices.Clone(pkg.Provides), slices.Clone(pkg.Conflicts), slices.Clone(pkg.Replaces)
	return pkg
}

// packedFile keeps only whether a file is executable: the rest of its mode
// may come from a umask.
func (j Job) packedFile(part Part, entry inspect.Entry, stagedDir string) pkgfmt.File {
	switch {
	case entry.Mode.IsDir():
		return pkgfmt.File{Path: entry.Path, Kind: pkgfmt.Dir, Mode: 0o755}
	case entry.IsLink():
		target := entry.Target
		if inspect.Under(path.Clean(target), j.Root) {
			target = relative(path.Dir(entry.Path), target)
		}
		return pkgfmt.File{Path: entry.Path, Kind: pkgfmt.Symlink, Mode: 0o777, Target: target}
	}
	file := pkgfmt.File{Path: entry.Path, Mode: 0o644, Source: filepath.Join(stagedDir, entry.Path)}
	if entry.Mode&0o100 != 0 {
		file.Mode = 0o755
	}
	if inspect.Matches(entry.Path, j.Prefix, part.Config...) {
		file.Kind = pkgfmt.Config
	}
	return file
}

// setUID returns the paths of a part's set-uid programs.
func (j Job) setUID(part Part) (paths []string) {
	for _, name := range part.SetUID {
		paths = append(paths, path.Join(j.Prefix, name))
	}
	return paths
}

// sharedDirs belong to the system, even when a root is one of them.
var sharedDirs = []string{"/opt", "/srv", "/usr", "/usr/lib", "/usr/local", "/usr/share"}

// OwnDirectories returns the files with every directory above them from root
// down, so that removing the last package leaves none behind.
func OwnDirectories(root string, files []pkgfmt.File) []pkgfmt.File {
	listed := map[string]bool{}
	for _, file := range files {
		listed[file.Path] = true
	}
	all := slices.Clone(files)
	for _, file := range files {
		for dir := path.Dir(file.Path); dir != "/" && inspect.Under(dir, root) && !listed[dir]; dir = path.Dir(dir) {
			listed[dir] = true
			if !slices.Contains(sharedDirs, dir) {
				all = append(all, pkgfmt.File{Path: dir, Kind: pkgfmt.Dir, Mode: 0o755})
			}
		}
	}
	slices.SortStableFunc(all, func(a, b pkgfmt.File) int { return cmp.Compare(a.Path, b.Path) })
	return all
}
