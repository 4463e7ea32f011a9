package backend

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"syscall"
	"time"

	"gdrstack/pipeline/internal/base/disk"
)

// Lock implements Backend. The kernel frees the lock of a writer that is killed. Writers over SFTP cannot see
// that lock, so its holder also takes a turn among them.
func (d *Dir) Lock(ctx context.Context, waiting func()) (context.Context, func(), error) {
	_, absent := os.Stat(d.path)
	if err := os.MkdirAll(d.path, 0o777); err != nil {
		return nil, nil, err
	}
	var lock *os.File
	err := d.in(ctx, func(root *os.Root) (err error) {
		if absent != nil {
			if err := makeWorldReadable(root, "."); err != nil {
				return err
			}
		}
		if lock, err = root.OpenFile(LockFile, os.O_RDWR|os.O_CREATE, 0o666); err != nil {
			return err
		}
		if err = disk.Lock(ctx, lock, syscall.LOCK_EX, 0, waiting); err != nil {
			lock.Close()
		}
		return err
	})
	if err != nil {
		return nil, nil, err
	}
	locked, unlock, err := d.takeTurn(ctx, waiting)
	if err != nil {
		lock.Close()
		return nil, nil, err
	}
	return locked, func() {
		unlock()
		lock.Close()
	}, nil
}

func (d *Dir) takeTurn(ctx context.Context, waiting func()) (context.Context, func(), error) {
	t := &turn{files: d, name: localWriter, lasts: leaseTime}
	if err := d.removeAll(ctx, t.dir()); err != nil { // Its owner is dead, since we have the kernel's lock.
		return nil, nil, err
	}
	switch err := t.take(ctx, waiting); {
	case IsFull(err):
		// Prune must work on a full disk, where no writer over SFTP can start.
		_ = t.clear(ctx)
		return ctx, func() { _ = t.clear(context.WithoutCancel(ctx)) }, nil
	case err != nil:
		return nil, nil, err
	}
	locked, unlock := t.hold(ctx)
	return locked, unlock, nil
}

// LockShared does without the lock in a copy that lacks it, or for a user who may not read it.
func (d *Dir) LockShared(ctx context.Context) (func(), error) {
	lock, err := os.OpenInRoot(d.path, LockFile)
	if err != nil {
		return func() {}, context.Cause(ctx)
	}
	if err := disk.Lock(ctx, lock, syscall.LOCK_SH, 0, nil); err != nil {
		lock.Close()
		return nil, err
	}
	return func() { lock.Close() }, nil
}

func (d *Dir) mkdir(ctx context.Context, name string) error {
	err := d.in(ctx, func(root *os.Root) error { return root.Mkdir(name, 0o777) })
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	return err
}

func (d *Dir) readDir(ctx context.Context, name string) (entries []fs.FileInfo, err error) {
	err = d.in(ctx, func(root *os.Root) error {
		return withFile(root, name, func(dir *os.File) (err error) {
			entries, err = dir.Readdir(0)
			return err
		})
	})
	return entries, err
}

func (d *Dir) rename(ctx context.Context, from, to string) error {
	return d.in(ctx, func(root *os.Root) error { return root.Rename(from, to) })
}

func (d *Dir) touch(ctx context.Context, name string) error {
	return d.in(ctx, func(root *os.Root) error { return root.Chtimes(name, time.Time{}, time.Now()) })
}

func (d *Dir) removeAll(ctx context.Context, name string) error {
	return d.in(ctx, func(root *os.Root) error { return root.RemoveAll(name) })
}

func (d *Dir) removeEmpty(ctx context.Context, name string) error {
	return d.in(ctx, func(root *os.Root) error { return root.Remove(name) })
}
