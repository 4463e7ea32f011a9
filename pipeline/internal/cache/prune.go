package cache

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"gdrstack/pipeline/internal/base/disk"
)

// PruneOptions says what to remove. An entry goes if any limit picks it.
type PruneOptions struct {
	All bool
	// UnusedSince picks the entries last used before it.
	UnusedSince time.Time
	// MaxBytes, when positive, picks the least recently used entries until the rest fits.
	MaxBytes int64
	DryRun   bool
}

// Pruned is what a prune did, or under DryRun would do.
type Pruned struct {
	Removed Usage `json:"removed"`
	// InUse was picked, but a running process may need it.
	InUse Usage `json:"in_use"`
	// Left is all that remains, InUse included.
	Left Usage `json:"left"`
}

// Prune removes entries. It is safe beside running builds: it spares the
// engine's state, and all that was used since the oldest of them began.
func (s *Store) Prune(opt PruneOptions) (Pruned, error) {
	entries, err := s.entries()
	if err != nil {
		return Pruned{}, err
	}
	trash, err := s.TempDir()
	if err != nil {
		return Pruned{}, err
	}
	pruned, err := s.moveToTrash(entries, trash, opt)
	return pruned, errors.Join(err, removeAll(trash))
}

// moveToTrash only renames, so that others wait briefly and never see half a tree.
func (s *Store) moveToTrash(entries []entry, trash string, opt PruneOptions) (pruned Pruned, err error) {
	held, err := s.namedLock(s.ctx, pruneLock, syscall.LOCK_EX)
	if err != nil {
		return pruned, err
	}
	defer held.Close()
	busySince, busy, err := s.oldestOtherSession()
	if err != nil {
		return pruned, err
	}
	var total int64
	for i, e := range entries {
		total += e.bytes
		if e.id.dir != engineDir {
			entries[i].lastUse = s.lastUse(e.id) // It may have been used while sizes were measured.
		}
	}
	slices.SortStableFunc(entries, func(a, b entry) int { return a.lastUse.Compare(b.lastUse) })

	for i, e := range entries {
		picked := opt.All || e.lastUse.Before(opt.UnusedSince) || opt.MaxBytes > 0 && total > opt.MaxBytes
		inUse := busy && !e.lastUse.Before(busySince)
		if e.id.dir == engineDir {
			inUse = busy || s.engineIsHeld()
		}
		if !picked || inUse {
			pruned.Left.add(e)
			if picked {
				pruned.InUse.add(e)
			}
			continue
		}
		if !opt.DryRun {
			if err := os.Rename(e.path, filepath.Join(trash, strconv.Itoa(i))); err != nil && !os.IsNotExist(err) {
				return pruned, err
			}
			_ = os.Remove(s.stampPath(e.id))
			if e.id.dir == treesDir {
				_ = os.Remove(s.shapePath(e.id.key))
			}
		}
		pruned.Removed.add(e)
		total -= e.bytes
	}
	if !busy && !opt.DryRun {
		s.removeTreeLocks()
	}
	return pruned, nil
}

func (s *Store) removeTreeLocks() {
	locks, _ := os.ReadDir(s.path(locksDir))
	for _, file := range locks {
		if path := s.path(locksDir, file.Name()); strings.HasPrefix(file.Name(), treeLockPrefix) && !disk.IsLocked(path) {
			_ = os.Remove(path)
		}
	}
}
