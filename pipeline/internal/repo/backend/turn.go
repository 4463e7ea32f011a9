package backend

import (
	"context"
	"errors"
	"io/fs"
	"math/rand/v2"
	"path"
	"strings"
	"time"
)

const (
	writerPrefix = "writer-"
	// localWriter is the name of whichever writer holds the kernel's lock.
	localWriter = writerPrefix + "local"
)

// A turn is the lock between the writers of one directory, on its own machine and over SFTP, which has no locks.
//
// Each writer makes a directory of its own in workDir, and has the turn if it then sees no other's. It keeps
// changing that directory's time. A writer that sees no change for the lease time moves the directory away, so no
// two machines' clocks are compared. Whatever its owner had staged there can then no longer be renamed into place.
type turn struct {
	files turnFiles
	name  string
	lasts time.Duration
}

// turnFiles are the operations that a turn needs, on names below the repository.
type turnFiles interface {
	mkdir(ctx context.Context, name string) error
	readDir(ctx context.Context, name string) ([]fs.FileInfo, error)
	rename(ctx context.Context, from, to string) error
	touch(ctx context.Context, name string) error
	removeAll(ctx context.Context, name string) error
	// removeEmpty removes a directory, and fails unless it is empty.
	removeEmpty(ctx context.Context, name string) error
}

func (t *turn) dir() string { return path.Join(workDir, t.name) }

// take waits for the turn, then deletes what earlier writers left.
func (t *turn) take(ctx context.Context, waiting func()) error {
	type sighting struct{ modified, since time.Time }
	seen := map[string]sighting{}
	for {
		others, err := t.others(ctx)
		if err == nil && len(others) == 0 {
			var won bool
			if won, err = t.try(ctx); won {
				return t.clear(ctx)
			}
		}
		if err != nil {
			return err
		}
		for _, other := range others {
			if len(seen) == 0 {
				waiting()
			}
			if last, known := seen[other.Name()]; !known || !last.modified.Equal(other.ModTime()) {
				seen[other.Name()] = sighting{other.ModTime(), time.Now()}
			} else if time.Since(last.since) >= t.lasts {
				lapsed := path.Join(workDir, "lapsed-"+other.Name()+"-"+t.name)
				if err := t.files.rename(ctx, path.Join(workDir, other.Name()), lapsed); err != nil && !errors.Is(err, fs.ErrNotExist) {
					return err
				}
			}
		}
		// The pause is random, so that two writers who saw each other do not meet again.
		if err := sleep(ctx, rand.N(t.lasts/60)); err != nil {
			return err
		}
	}
}

func (t *turn) others(ctx context.Context) (writers []fs.FileInfo, err error) {
	entries, err := t.files.readDir(ctx, workDir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), writerPrefix) && entry.Name() != t.name {
			writers = append(writers, entry)
		}
	}
	return writers, err
}

func (t *turn) try(ctx context.Context) (won bool, err error) {
	if err := t.files.mkdir(ctx, workDir); err != nil {
		return false, err
	}
	if err := t.files.mkdir(ctx, t.dir()); errors.Is(err, fs.ErrNotExist) {
		return false, nil // A writer that was leaving removed workDir.
	} else if err != nil {
		return false, err
	}
	others, err := t.others(ctx)
	if err == nil && len(others) == 0 {
		return true, nil
	}
	return false, errors.Join(err, t.files.removeAll(ctx, t.dir()))
}

// clear deletes all in workDir that is not a writer's directory.
func (t *turn) clear(ctx context.Context) error {
	entries, err := t.files.readDir(ctx, workDir)
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), writerPrefix) {
			_ = t.files.removeAll(ctx, path.Join(workDir, entry.Name())) // Another user's files may stay, and do no harm.
		}
	}
	return err
}

func (t *turn) renew(ctx context.Context) error {
	err := t.files.touch(ctx, t.dir())
	if errors.Is(err, fs.ErrNotExist) {
		return errLockLost
	}
	return err
}

// hold keeps a turn that was taken, until unlock is called.
func (t *turn) hold(ctx context.Context) (locked context.Context, unlock func()) {
	locked, stop := keepRenewing(ctx, t.lasts, t.renew)
	return locked, func() {
		stop()
		// A turn that cannot be given up lapses by itself.
		last, cancel := context.WithTimeout(context.WithoutCancel(ctx), leaseTime/6)
		defer cancel()
		if t.renew(last) == nil {
			_ = t.clear(last)
			_ = t.files.removeAll(last, t.dir())
			_ = t.files.removeEmpty(last, workDir)
		}
	}
}
