package cache

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"gdrstack/pipeline/internal/base/disk"
)

// An Amount is a number of entries and the bytes in their files.
type Amount struct {
	Count int   `json:"count"`
	Bytes int64 `json:"bytes"`
}

// Usage is an amount for each kind of entry.
type Usage struct {
	Blobs   Amount `json:"files"`
	Trees   Amount `json:"trees"`
	Records Amount `json:"records"`
	Engine  Amount `json:"engine"`
}

// Bytes returns the size of all kinds together.
func (u Usage) Bytes() int64 { return u.Blobs.Bytes + u.Trees.Bytes + u.Records.Bytes + u.Engine.Bytes }

func (u *Usage) add(e entry) {
	amount := map[string]*Amount{blobsDir: &u.Blobs, treesDir: &u.Trees, recordsDir: &u.Records, engineDir: &u.Engine}[e.id.dir]
	amount.Count++
	amount.Bytes += e.bytes
}

// Usage measures the cache.
func (s *Store) Usage() (Usage, error) {
	entries, err := s.entries()
	var usage Usage
	for _, e := range entries {
		usage.add(e)
	}
	return usage, err
}

type entry struct {
	id      entryID
	path    string
	bytes   int64
	lastUse time.Time
}

// entries lists the cache. The engine's state is one entry.
func (s *Store) entries() ([]entry, error) {
	groups := []entryID{{dir: blobsDir}, {dir: treesDir}}
	kinds, err := os.ReadDir(s.path(recordsDir))
	if err != nil {
		return nil, err
	}
	for _, kind := range kinds {
		if kind.IsDir() {
			groups = append(groups, entryID{dir: recordsDir, kind: kind.Name()})
		}
	}
	var entries []entry
	for _, id := range groups {
		names, err := os.ReadDir(s.entryPath(id))
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			if id.key = name.Name(); keyPattern.MatchString(id.key) {
				bytes := measure(s.entryPath(id))
				entries = append(entries, entry{id, s.entryPath(id), bytes, s.lastUse(id)})
			}
		}
	}
	if engine, found := s.engineEntry(); found {
		entries = append(entries, engine)
	}
	return entries, nil
}

// lastUse is the zero time for an entry whose stamp was lost.
func (s *Store) lastUse(id entryID) time.Time {
	info, err := os.Stat(s.stampPath(id))
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

// measure returns the bytes under path. It passes over what vanishes or is
// unreadable, since builds may be running.
func measure(path string) (bytes int64) {
	_ = filepath.WalkDir(path, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			if info, err := entry.Info(); err == nil {
				bytes += info.Size()
			}
		}
		return nil
	})
	return bytes
}

// engineFiles returns the files in the top three levels of the engine's
// directory, where its lock and its databases are.
func (s *Store) engineFiles() []string {
	return regularFiles(s.EngineDir(), 3)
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

// engineEntry describes the engine's state. It is found only if the directory
// holds BuildKit's database, since --cache may name a place where "engine" is the user's own.
func (s *Store) engineEntry() (e entry, found bool) {
	e = entry{id: entryID{dir: engineDir}, path: s.EngineDir()}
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
	return slices.ContainsFunc(s.engineFiles(), disk.IsLocked) || mountUnder(s.EngineDir()) != ""
}
