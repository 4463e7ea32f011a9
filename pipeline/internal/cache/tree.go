package cache

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sync/errgroup"
)

// Tree returns the directory stored under key, which the caller must not change.
// A damaged one counts as absent.
func (s *Store) Tree(key string) (dir string, found bool) {
	id := entryID{dir: treesDir, key: key}
	if !keyPattern.MatchString(key) || s.use(id) != nil || !s.isWhole(id) {
		return "", false
	}
	return s.entryPath(id), true
}

// MakeTree returns the directory stored under key. If there is none, fill
// makes it in an empty directory that is moved afterwards. Other callers for
// the key, in any process, wait for that, or until their ctx ends.
func (s *Store) MakeTree(ctx context.Context, key string, fill func(dir string) error) (dir string, err error) {
	if !keyPattern.MatchString(key) {
		return "", fmt.Errorf("%q does not name a cache tree", key)
	}
	if dir, found := s.Tree(key); found {
		return dir, nil
	}
	held, err := s.namedLock(ctx, treeLockPrefix+key, syscall.LOCK_EX)
	if err != nil {
		return "", err
	}
	defer held.Close()
	if dir, found := s.Tree(key); found {
		return dir, nil
	}

	partial, err := s.TempDir()
	if err != nil {
		return "", err
	}
	defer func() { _ = removeAll(partial) }()
	if err := os.Chmod(partial, 0o755); err != nil {
		return "", err
	}
	if err := fill(partial); err != nil {
		return "", err
	}
	if err := syncTree(partial); err != nil {
		return "", err
	}
	shape, err := shapeOf(partial)
	if err != nil {
		return "", err
	}
	id := entryID{dir: treesDir, key: key}
	err = s.add(id, func(path string) error {
		// A damaged tree may be in the way. It goes with this session's temporary files.
		if err := os.Rename(path, partial+"-damaged"); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if err := os.WriteFile(s.shapePath(key), shape, 0o600); err != nil {
			return err
		}
		return os.Rename(partial, path)
	})
	if err != nil {
		return "", err
	}
	s.setVerified(s.shapePath(key))
	return s.entryPath(id), nil
}

// syncTree puts the files on disk. Trees have no checksum, so after a power cut
// an empty library would otherwise pass for a finished build.
func syncTree(dir string) error {
	var group errgroup.Group
	group.SetLimit(32) // Concurrent syncs share journal commits.
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			group.Go(func() error { return syncFile(path) })
		}
		return err
	})
	return errors.Join(err, group.Wait())
}

func syncFile(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}
