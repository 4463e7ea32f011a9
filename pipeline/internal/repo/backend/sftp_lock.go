package backend

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"time"

	"github.com/pkg/sftp"

	"gdrstack/pipeline/internal/base/diag"
)

// Lock implements Backend. It makes the directory if need be.
func (r *remoteDir) Lock(ctx context.Context, waiting func()) (context.Context, func(), error) {
	err := r.on(ctx, ".", func(s *session) error {
		if _, can := s.HasExtension("posix-rename@openssh.com"); !can {
			return diag.WithFix(errors.New("the server cannot replace a file in one step"),
				"use an SFTP server that has the extension posix-rename@openssh.com, such as OpenSSH's")
		}
		return s.makeRoot(s.root)
	})
	t := &turn{files: r, name: writerPrefix + rand.Text(), lasts: r.leaseTime}
	if err == nil {
		err = t.take(ctx, waiting)
	}
	if errors.Is(err, fs.ErrPermission) {
		err = diag.WithFix(err, "let this user write the directory; if no publisher is running, delete %s in it", workDir)
	}
	if err != nil {
		return nil, nil, err
	}
	r.turn, r.dirs = t, map[string]bool{}
	locked, unlock := t.hold(ctx)
	return locked, unlock, nil
}

// LockShared does nothing, as a reader may have no right to write.
func (r *remoteDir) LockShared(context.Context) (func(), error) { return func() {}, nil }

// makeRoot makes a directory and those above it.
func (s *session) makeRoot(dir string) error {
	if _, err := s.Stat(dir); !errors.Is(err, fs.ErrNotExist) || dir == "/" {
		return err
	}
	if err := s.makeRoot(path.Dir(dir)); err != nil {
		return err
	}
	if err := s.MkdirAll(dir); err != nil { // Unlike Mkdir, it lets another writer be first.
		return err
	}
	return s.makeWorldReadable(dir)
}

func (r *remoteDir) mkdir(ctx context.Context, name string) error {
	return r.on(ctx, name, func(s *session) (err error) {
		// SFTP has one error for most causes. Another writer may remove the directory before we can look.
		for range 3 {
			if err = s.Mkdir(s.path(name)); !errors.As(err, new(*sftp.StatusError)) {
				return err
			}
			if info, absent := s.Stat(s.path(name)); absent == nil && info.IsDir() {
				return nil
			}
		}
		return s.explain(err)
	})
}

func (r *remoteDir) readDir(ctx context.Context, name string) (entries []fs.FileInfo, err error) {
	err = r.on(ctx, name, func(s *session) (err error) {
		entries, err = s.ReadDir(s.path(name))
		return err
	})
	return entries, err
}

func (r *remoteDir) rename(ctx context.Context, from, to string) error {
	return r.on(ctx, from, func(s *session) error { return s.PosixRename(s.path(from), s.path(to)) })
}

// touch also ends a write to a server that keeps the connection and answers nothing, as with a hung disk.
func (r *remoteDir) touch(ctx context.Context, name string) error {
	ctx, cancel := context.WithTimeoutCause(ctx, 2*leaseTime, fmt.Errorf("%s: no answer while renewing the lock", r))
	defer cancel()
	return r.on(ctx, name, func(s *session) error { return s.Chtimes(s.path(name), time.Now(), time.Now()) })
}

func (r *remoteDir) removeAll(ctx context.Context, name string) error {
	return r.on(ctx, name, func(s *session) error { return s.RemoveAll(s.path(name)) })
}

func (r *remoteDir) removeEmpty(ctx context.Context, name string) error {
	return r.on(ctx, name, func(s *session) error { return s.RemoveDirectory(s.path(name)) })
}
