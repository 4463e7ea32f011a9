package cache

import (
	"os"
	"path/filepath"
	"slices"
)

// engineFiles returns the files in the top three levels of the engine's
// directory, where its lock and its databases are.
func (s *Store) engineFiles() []string {
	return regularFiles(filepath.Join(s.dir, engineDir), 3)
}

func regularFiles(dir string, depth int) []string {
	var files []string
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if entry.Type().IsRegular() {
			files = append(files, path)
		} else if entry.IsDir() && depth > 1 {
			files = append(files, regularFiles(path, depth-1)...)
		}
	}
	return files
}

// engineEntry describes the engine's state. A directory with no database is
// not that: --cache may name a place where "engine" is the user's own.
func (s *Store) engineEntry() (e entry, found bool) {
	e = entry{id: entryID{dir: engineDir}, path: filepath.Join(s.dir, engineDir)}
	for _, path := range s.engineFiles() {
		found = found || filepath.Base(path) == "cache.db"
		if info, err := os.Stat(path); err == nil && info.ModTime().After(e.lastUse) {
			e.lastUse = info.ModTime()
		}
	}
	if found {
		e.bytes = measure(e.path)
	}
	return e, found
}

func (s *Store) engineIsHeld() bool {
	return slices.ContainsFunc(s.engineFiles(), isLocked) || mountUnder(filepath.Join(s.dir, engineDir)) != ""
}
