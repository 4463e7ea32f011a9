package repo

import (
	"context"
	"encoding/json"
	"io"
	"maps"
	"path"
	"slices"
	"strings"

	"gdrstack/pipeline/internal/pkgfmt"
)

// No record says which package a file under sources/ or attest/ belongs to. It follows from how a build names
// them, so it is known in every repository, whichever gdrstack wrote it:
//
//	attest/DISTRO/FILE.cdx.json       one package's SBOM
//	attest/provenance-*.intoto.json   names the packages of one build
//	sources/JOB-DISTRO-ARCH-RELEASE/  one job's script and patches; JOB is part of its packages' names
//	sources/*/SOURCES                 names that job's archives, which other jobs may share, and the
//	                                  SOURCES of the jobs below it that have no package of their own

// maxListSize bounds what is read of a file that names others.
const maxListSize = 64 << 20

// extrasOf says of each named file whether it belongs to one of the chosen packages. A file that belongs to no
// package of the catalog is left out.
func (s *state) extrasOf(ctx context.Context, names []string, chosen []*record) (map[string]bool, error) {
	if len(names) == 0 {
		return nil, nil
	}
	jobDirs := map[string]bool{}
	for _, name := range names {
		if matched, _ := path.Match("sources/*/SOURCES", name); matched {
			jobDirs[path.Dir(name)] = true
		}
	}
	// The keys of wanted are files, the directories of jobs, and packages as provenance names them.
	wanted := map[string]bool{}
	claim := func(key string, isWanted bool) { wanted[key] = wanted[key] || isWanted }
	for i, r := range slices.Concat(chosen, s.Packages) {
		file := r.Distro + "/" + path.Base(r.File)
		for _, key := range append(r.jobDirs(jobDirs), "attest/"+file+".cdx.json", "packages/"+file) {
			claim(key, i < len(chosen))
		}
	}
	lists := map[string][]string{}
	for dir := range jobDirs {
		text, err := s.readList(ctx, dir+"/SOURCES")
		if err != nil {
			return nil, err
		}
		for line := range strings.Lines(string(text)) {
			name := path.Join(dir, strings.TrimSuffix(line, "\n"))
			if isWanted, isKnown := wanted[dir]; !jobDirs[path.Dir(name)] {
				lists[dir] = append(lists[dir], name)
			} else if isKnown {
				claim(path.Dir(name), isWanted)
			}
		}
	}
	for _, name := range names {
		if matched, _ := path.Match("attest/provenance-*.intoto.json", name); matched {
			text, err := s.readList(ctx, name)
			if err != nil {
				return nil, err
			}
			var statement struct{ Subject []struct{ Name string } }
			_ = json.Unmarshal(text, &statement) // Then it names no package, and belongs to none.
			for _, subject := range statement.Subject {
				if isWanted, isKnown := wanted[subject.Name]; isKnown {
					claim(name, isWanted)
				}
			}
			continue
		}
		top, rest, _ := strings.Cut(name, "/")
		job, _, _ := strings.Cut(rest, "/")
		dir := top + "/" + job
		if !jobDirs[dir] {
			continue
		}
		isWanted, isKnown := wanted[dir]
		// A job that no package claims always travels, since one of them may be built on it.
		if claim(name, isWanted || !isKnown); name == dir+"/SOURCES" {
			for _, archive := range lists[dir] {
				claim(archive, isWanted || !isKnown)
			}
		}
	}
	return wanted, nil
}

func (s *state) readList(ctx context.Context, name string) (text []byte, err error) {
	err = fileRef{repo: s.repo, name: name}.use(ctx, func(content io.Reader) error {
		text, err = io.ReadAll(io.LimitReader(content, maxListSize))
		return err
	})
	return text, err
}

// jobDirs returns those of dirs that hold the sources of the package's job: one for each architecture that
// builds it. Of the jobs whose names are in the package's, its own is the longest.
func (r *record) jobDirs(dirs map[string]bool) (found []string) {
	_, _, release := pkgfmt.SplitVersion(r.Version)
	arches := []string{area{format: pkgfmt.Deb}.archName(r.Arch)}
	if isAnyArch(r.Arch) {
		arches = slices.Collect(maps.Keys(pkgfmt.Machines))
	}
	words := strings.Split(r.Name, "-")
	for length := len(words) - 1; length > 0 && len(found) == 0; length-- {
		for start := 1; start+length <= len(words); start++ { // The stack's name comes first.
			for _, arch := range arches {
				dir := "sources/" + strings.Join(words[start:start+length], "-") + "-" + r.Distro + "-" + arch + "-" + release
				if dirs[dir] {
					found = append(found, dir)
				}
			}
		}
	}
	return found
}
