package cache

import (
	"cmp"
	"os"
	"slices"
	"strings"
)

// entryID names one entry: its directory, a record's kind, and its sum or key.
type entryID struct{ dir, kind, key string }

func (s *Store) entryPath(id entryID) string { return s.path(id.dir, id.kind, id.key) }

// stampPath names an empty file whose modification time is the entry's last use.
// The entry's own time must not change, because steps can see it.
func (s *Store) stampPath(id entryID) string {
	return s.path(usedDir, id.dir+"-"+id.kind+"-"+id.key)
}

// use stamps an entry if it exists. No prune then removes it while this process lives.
func (s *Store) use(id entryID) error {
	return s.withoutPrune(func() error {
		if _, err := os.Stat(s.entryPath(id)); err != nil {
			return err
		}
		s.stamp(id)
		return nil
	})
}

// add puts an entry in place through write, and stamps it.
func (s *Store) add(id entryID, write func(path string) error) error {
	return s.withoutPrune(func() error {
		if err := write(s.entryPath(id)); err != nil {
			return err
		}
		s.stamp(id)
		return nil
	})
}

func (s *Store) stamp(id entryID) {
	// Truncating sets the time by the file system's clock, which also dates sessions.
	// A full disk must not stop a read, so a failure is ignored: the entry only looks older.
	_ = os.WriteFile(s.stampPath(id), nil, 0o600)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.used[id] = true
}

// discard removes a damaged file, so that it is made again.
func (s *Store) discard(id entryID) error {
	s.mu.Lock()
	delete(s.used, id)
	s.mu.Unlock()
	return os.RemoveAll(s.entryPath(id))
}

// A RecordID names a record.
type RecordID struct {
	Kind string `json:"kind"`
	Key  string `json:"key"`
}

// A Selection names entries of a cache.
type Selection struct {
	Blobs   []string
	Records []RecordID
	Trees   []string
}

// Used returns, sorted, what was read or written through s.
func (s *Store) Used() Selection {
	s.mu.Lock()
	defer s.mu.Unlock()
	var used Selection
	for id := range s.used {
		switch id.dir {
		case blobsDir:
			used.Blobs = append(used.Blobs, id.key)
		case recordsDir:
			used.Records = append(used.Records, RecordID{id.kind, id.key})
		case treesDir:
			used.Trees = append(used.Trees, id.key)
		}
	}
	return used.Sorted()
}

// Sorted returns a copy in a fixed order, without repeats.
func (sel Selection) Sorted() Selection {
	return Selection{
		Blobs: slices.Compact(slices.Sorted(slices.Values(sel.Blobs))),
		Trees: slices.Compact(slices.Sorted(slices.Values(sel.Trees))),
		Records: slices.Compact(slices.SortedFunc(slices.Values(sel.Records), func(a, b RecordID) int {
			return cmp.Or(strings.Compare(a.Kind, b.Kind), strings.Compare(a.Key, b.Key))
		})),
	}
}
