package cache

import (
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/docker/go-units"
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

// FormatSize writes bytes for a person, in powers of 1024.
func FormatSize(bytes int64) string {
	return units.CustomSize("%.4g %s", float64(bytes), 1024, []string{"B", "KiB", "MiB", "GiB", "TiB"})
}
