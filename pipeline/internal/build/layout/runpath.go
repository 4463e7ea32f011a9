package layout

import (
	"path"
	"path/filepath"
	"slices"

	"gdrstack/pipeline/internal/build/inspect"
)

var triplets = map[string]string{"amd64": "x86_64-linux-gnu", "arm64": "aarch64-linux-gnu"}

// systemDirs returns the directories that the loader searches unasked.
func systemDirs(arch string) []string {
	return []string{"/lib/" + triplets[arch], "/usr/lib/" + triplets[arch], "/lib64", "/usr/lib64", "/lib", "/usr/lib"}
}

// runPath returns the run path that a file should have.
func (l linker) runPath(file inspect.Entry) (entries []string) {
	add := func(dir, otherwise string) {
		entry := otherwise
		if inspect.Under(dir, l.Root) {
			entry = "$ORIGIN"
			if way := relative(path.Dir(file.Path), dir); way != "." {
				entry += "/" + way
			}
		}
		if !slices.Contains(systemDirs(l.Base.Arch), dir) && !slices.Contains(entries, entry) {
			entries = append(entries, entry)
		}
	}
	for _, item := range file.ELF.RunPath {
		// An entry that should not be there stays, for Check to report. It is
		// spelled "." if empty, since an empty run path would hide it.
		if dir := inspect.RunPathDir(file.Path, item); item == "" {
			add(dir, dir)
		} else {
			add(dir, item)
		}
	}
	for _, needed := range file.ELF.Needed {
		if _, library := l.locate(file, needed.Soname); library.Dir != "" {
			add(library.Dir, library.Dir)
		}
	}
	if len(file.ELF.Needed) > 0 {
		for _, dir := range l.RunPath {
			add(path.Clean(dir), dir)
		}
	}
	return entries
}

// relative returns the way from one absolute path to another.
func relative(from, to string) string {
	way, err := filepath.Rel(from, to)
	if err != nil {
		return to
	}
	return way
}
