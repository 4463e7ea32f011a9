package cache

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/moby/sys/mountinfo"

	"gdrstack/pipeline/internal/base/disk"
)

// A session is one process's use of the cache. It has a temporary directory, which is locked while it lives.

// startedFile, in a session's directory, has the time at which the session began.
const startedFile = ".started"

// sessionPrefix marks what may be cleared away, in case --cache names a directory with other contents.
const sessionPrefix = "gdrstack-"

// lock opens path, which may be a directory, and waits to lock it until ctx ends.
// Closing the file, or the end of the process, frees the lock.
func lock(ctx context.Context, path string, flag, how int) (*os.File, error) {
	file, err := os.OpenFile(path, flag, 0o600)
	if err != nil {
		return nil, err
	}
	if err := disk.Lock(ctx, file, how, 0, nil); err != nil {
		file.Close()
		return nil, fmt.Errorf("lock %s: %w", path, err)
	}
	return file, nil
}

// The locks in locksDir.
const (
	// pruneLock is shared while an entry is looked up or added, and exclusive while a prune removes entries.
	pruneLock = "prune"
	// sessionsLock guards the list of session directories.
	sessionsLock = "sessions"
	// treeLockPrefix and a key name the lock of whoever is making that tree.
	treeLockPrefix = "tree-"
)

func (s *Store) namedLock(ctx context.Context, name string, how int) (*os.File, error) {
	return lock(ctx, s.path(locksDir, name), os.O_RDWR|os.O_CREATE, how)
}

// withoutPrune runs do while no prune is removing entries.
func (s *Store) withoutPrune(do func() error) error {
	held, err := s.namedLock(s.ctx, pruneLock, syscall.LOCK_SH)
	if err != nil {
		return err
	}
	defer held.Close()
	return do()
}

// startSession makes this process's temporary directory and clears away those
// of processes that died.
func (s *Store) startSession() error {
	// Without this lock, a new directory would look abandoned until its session has locked it.
	held, err := s.namedLock(s.ctx, sessionsLock, syscall.LOCK_EX)
	if err != nil {
		return err
	}
	defer held.Close()
	others, err := os.ReadDir(s.path(tempDir))
	if err != nil {
		return err
	}
	for _, other := range others {
		if dir := s.path(tempDir, other.Name()); strings.HasPrefix(other.Name(), sessionPrefix) && !disk.IsLocked(dir) {
			_ = removeAll(dir) // The next process tries again.
		}
	}
	dir, err := os.MkdirTemp(s.path(tempDir), sessionPrefix)
	if err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(dir, startedFile), nil, 0o600); err != nil {
		return err
	}
	s.session, err = lock(s.ctx, dir, os.O_RDONLY, syscall.LOCK_SH)
	return err
}

// oldestOtherSession returns when the longest-running other user of the cache began.
func (s *Store) oldestOtherSession() (started time.Time, found bool, err error) {
	held, err := s.namedLock(s.ctx, sessionsLock, syscall.LOCK_EX)
	if err != nil {
		return time.Time{}, false, err
	}
	defer held.Close()
	sessions, err := os.ReadDir(s.path(tempDir))
	for _, session := range sessions {
		dir := s.path(tempDir, session.Name())
		info, statErr := os.Stat(filepath.Join(dir, startedFile))
		if statErr == nil && dir != s.session.Name() && disk.IsLocked(dir) && (!found || info.ModTime().Before(started)) {
			started, found = info.ModTime(), true
		}
	}
	return started, found, err
}

// TempDir makes an empty directory on the cache's file system. What the caller
// leaves there goes at Close, or at the next Open once this process has ended.
func (s *Store) TempDir() (string, error) {
	return os.MkdirTemp(s.session.Name(), "")
}

// Close removes this process's temporary files and lets prune take what it used.
func (s *Store) Close() error {
	return errors.Join(removeAll(s.session.Name()), s.session.Close())
}

// removeAll removes dir, read-only directories included. It refuses while
// something is mounted there, whose files are not the cache's to remove.
func removeAll(dir string) error {
	if mount := mountUnder(dir); mount != "" {
		return fmt.Errorf("cannot remove %s: %s is still mounted", dir, mount)
	}
	if os.RemoveAll(dir) == nil {
		return nil
	}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	return os.RemoveAll(dir)
}

func mountUnder(dir string) string {
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		dir = resolved
	}
	if mounts, _ := mountinfo.GetMounts(mountinfo.PrefixFilter(dir)); len(mounts) > 0 {
		return mounts[0].Mountpoint
	}
	return ""
}
