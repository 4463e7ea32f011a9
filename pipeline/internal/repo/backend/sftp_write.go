package backend

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"syscall"
	"time"

	"github.com/pkg/sftp"

	"gdrstack/pipeline/internal/base/disk"
)

// Every change is a rename into or out of the turn's directory, so a writer that has lost its turn changes nothing.

func (r *remoteDir) temporaryPath(s *session) string {
	return s.path(fmt.Sprintf("%s/%d.part", r.turn.dir(), r.counter.Add(1)))
}

// change is on, and tells a lost turn from a missing file.
func (r *remoteDir) change(ctx context.Context, name string, operation func(*session) error) error {
	err := r.on(ctx, name, operation)
	if errors.Is(err, fs.ErrNotExist) {
		if lost := r.turn.renew(ctx); lost != nil {
			return fmt.Errorf("%s: %w", r, lost)
		}
	}
	return err
}

func (r *remoteDir) Put(ctx context.Context, name string, content io.Reader, _ int64) error {
	return r.change(ctx, name, func(s *session) error {
		temporary := r.temporaryPath(s)
		if err := s.upload(ctx, temporary, content); err != nil {
			return err
		}
		return r.moveIn(s, temporary, name)
	})
}

// Copy makes a hard link where it can, so that a copy takes no space and no transfer.
func (r *remoteDir) Copy(ctx context.Context, from, to string, size int64) error {
	linked := false
	err := r.change(ctx, to, func(s *session) (err error) {
		temporary := r.temporaryPath(s)
		if linked = s.Link(s.path(from), temporary) == nil; linked {
			err = r.moveIn(s, temporary, to)
		}
		return err
	})
	if linked || err != nil {
		return err
	}
	content, err := r.Open(ctx, from)
	if err != nil {
		return err
	}
	defer content.Close()
	return r.Put(ctx, to, content, size)
}

// Remove also removes the directories that it leaves empty.
func (r *remoteDir) Remove(ctx context.Context, name string) error {
	err := r.change(ctx, name, func(s *session) error {
		temporary := r.temporaryPath(s)
		if err := s.PosixRename(s.path(name), temporary); err != nil {
			return err
		}
		r.dirsMutex.Lock()
		for dir := path.Dir(name); dir != "." && s.RemoveDirectory(s.path(dir)) == nil; dir = path.Dir(dir) {
			delete(r.dirs, dir)
		}
		r.dirsMutex.Unlock()
		return s.Remove(temporary)
	})
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// Switch uploads every group before it replaces the first, so a full disk changes nothing.
func (r *remoteDir) Switch(ctx context.Context, groups ...Group) error {
	moves := make([][]move, len(groups))
	for i, group := range groups {
		for _, file := range group.Files {
			if err := r.change(ctx, file.Name, func(s *session) error {
				m := move{r.temporaryPath(s), s.path(file.Name)}
				moves[i] = append(moves[i], m)
				if err := s.stage(ctx, m, file.Content); err != nil {
					return err
				}
				return r.makeDir(s, path.Dir(file.Name))
			}); err != nil {
				return err
			}
		}
	}
	for i, group := range groups {
		if len(group.Files) == 0 {
			continue
		}
		if err := r.change(ctx, group.Files[0].Name, func(s *session) error {
			r.syncDirs(s)
			if err := s.renameTogether(moves[i]); err != nil {
				return err
			}
			for _, file := range group.Files {
				if err := r.makeDir(s, path.Dir(file.Name)); err != nil { // This marks it as changed.
					return err
				}
			}
			r.syncDirs(s)
			return nil
		}); err != nil {
			return err
		}
	}
	return nil
}

func (r *remoteDir) moveIn(s *session, temporary, name string) error {
	if err := r.makeDir(s, path.Dir(name)); err != nil {
		return err
	}
	return s.explain(s.PosixRename(temporary, s.path(name)))
}

// makeDir makes a directory if it is absent, and notes that it has to be synced.
func (r *remoteDir) makeDir(s *session, dir string) error {
	r.dirsMutex.Lock()
	defer r.dirsMutex.Unlock()
	return r.makeDirLocked(s, dir)
}

func (r *remoteDir) makeDirLocked(s *session, dir string) (err error) {
	if _, known := r.dirs[dir]; !known && dir != "." {
		if _, err = s.Stat(s.path(dir)); errors.Is(err, fs.ErrNotExist) {
			err = r.createDir(s, dir)
		}
	}
	if err == nil {
		r.dirs[dir] = false
	}
	return err
}

// createDir gives a directory its mode before its name, so that no kill leaves one that a web server cannot read.
func (r *remoteDir) createDir(s *session, dir string) error {
	if err := r.makeDirLocked(s, path.Dir(dir)); err != nil {
		return err
	}
	temporary := r.temporaryPath(s)
	if err := s.Mkdir(temporary); err != nil {
		return s.explain(err)
	}
	if err := s.makeWorldReadable(temporary); err != nil {
		return err
	}
	return s.PosixRename(temporary, s.path(dir))
}

// syncDirs makes new names durable, on servers that let a directory be opened and synced.
func (r *remoteDir) syncDirs(s *session) {
	r.dirsMutex.Lock()
	defer r.dirsMutex.Unlock()
	for dir, synced := range r.dirs {
		if synced {
			continue
		}
		if file, err := s.Open(s.path(dir)); err == nil {
			_ = file.Sync()
			file.Close()
		}
		r.dirs[dir] = true
	}
}

// makeWorldReadable overrides the server's umask, since a web server reads as another user.
func (s *session) makeWorldReadable(dir string) error {
	info, err := s.Stat(dir)
	if err != nil || info.Mode()&0o755 == 0o755 {
		return err
	}
	return s.Chmod(dir, info.Mode()&(fs.ModePerm|fs.ModeSetgid)|0o755)
}

// upload writes a durable file that anyone may read, or leaves none.
func (s *session) upload(ctx context.Context, to string, content io.Reader) error {
	file, err := s.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL)
	if err != nil {
		return s.explain(err)
	}
	if _, err = file.ReadFromWithConcurrency(disk.CancelReader(ctx, content), 0); err == nil {
		err = file.Chmod(0o644)
	}
	if _, can := s.HasExtension("fsync@openssh.com"); can && err == nil {
		err = file.Sync()
	}
	if closing := file.Close(); err == nil {
		err = closing
	}
	if err = s.explain(err); err != nil {
		_ = s.Remove(to)
	}
	return err
}

// stage uploads the next content of a file. If-Modified-Since counts in seconds, and would hide a second write within one.
func (s *session) stage(ctx context.Context, m move, content []byte) error {
	if err := s.upload(ctx, m.from, bytes.NewReader(content)); err != nil {
		return err
	}
	old, err := s.Stat(m.to)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	staged, err := s.Stat(m.from)
	if err != nil || staged.ModTime().After(old.ModTime()) {
		return err
	}
	return s.Chtimes(m.from, staged.ModTime(), old.ModTime().Add(time.Second))
}

// explain names a full disk, which SFTP reports only as a failure.
func (s *session) explain(err error) error {
	if !errors.As(err, new(*sftp.StatusError)) {
		return err
	}
	const nearlyNothing = 1 << 20 // Uploads that failed beside this one have freed theirs.
	if space, unknown := s.StatVFS(s.root); unknown == nil && space.Bavail*space.Frsize < nearlyNothing {
		return syscall.ENOSPC
	}
	return fmt.Errorf("%w, as with a full disk or quota", err)
}
