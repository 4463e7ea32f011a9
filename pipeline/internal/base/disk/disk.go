// Package disk replaces files in one step, waits for file locks, stops long copies, and measures and formats sizes.
package disk

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/docker/go-units"
	"github.com/google/renameio/v2"
)

// WriteFile replaces path with data in one step. The file gets mode, whatever the umask.
func WriteFile(path string, data []byte, mode os.FileMode) error {
	// A rename would replace a symbolic link, and leave the file behind it out of date.
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("cannot write %s: it is not a regular file", path)
	}
	return replace(path, func(file *os.File) error {
		_, err := file.Write(data)
		return err
	}, renameio.WithTempDir(filepath.Dir(path)), renameio.WithPermissions(mode), renameio.IgnoreUmask())
}

// Replace has fill write a new file in the directory scratch, and renames it to path.
// Both must be on one file system. The file is readable by all.
func Replace(path, scratch string, fill func(*os.File) error) error {
	return replace(path, fill, renameio.WithTempDir(scratch), renameio.WithStaticPermissions(0o644))
}

// ReplaceIn is Replace for a name inside root, which no symbolic link can lead out of. The umask applies.
// If the process is killed, it leaves in root a file named by a dot, the name's last element and a number.
func ReplaceIn(root *os.Root, name string, fill func(*os.File) error) error {
	return replace(name, fill, renameio.WithRoot(root), renameio.WithPermissions(0o644))
}

// replace syncs the new file before the rename, so that even after a power cut path is whole, old or new.
func replace(path string, fill func(*os.File) error, options ...renameio.Option) error {
	pending, err := renameio.NewPendingFile(path, options...)
	if err != nil {
		return err
	}
	defer func() { _ = pending.Cleanup() }()
	if err := fill(pending.File); err != nil {
		return err
	}
	return pending.CloseAtomicallyReplace()
}

const lockRetry = 20 * time.Millisecond

// Lock flocks a file with syscall.LOCK_EX or LOCK_SH, unless ctx ends first. If the wait
// lasts longer than patience, it calls waiting once; that may be nil. Closing the file frees the lock.
//
// It takes an open file, not a path as lock libraries do: a repository opens its lock
// through an os.Root, and the embedded engine hands its lock to a child process.
func Lock(ctx context.Context, file *os.File, how int, patience time.Duration, waiting func()) error {
	for start := time.Now(); ; {
		err := syscall.Flock(int(file.Fd()), how|syscall.LOCK_NB)
		if !errors.Is(err, syscall.EWOULDBLOCK) {
			return err
		}
		if waiting != nil && time.Since(start) >= patience {
			waiting()
			waiting = nil
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(lockRetry):
		}
	}
}

// IsLocked reports whether some process holds a lock on path, which may be a directory.
func IsLocked(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	return errors.Is(syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB), syscall.EWOULDBLOCK)
}

// Free returns the bytes that an ordinary user can still write to the file system of path.
func Free(path string) (int64, error) {
	var system syscall.Statfs_t
	err := syscall.Statfs(path, &system)
	return int64(system.Bavail * uint64(system.Bsize)), err
}

// FormatSize writes bytes for a person, in powers of 1024.
func FormatSize(bytes int64) string {
	return units.CustomSize("%.4g %s", float64(bytes), 1024, []string{"B", "KiB", "MiB", "GiB", "TiB"})
}
