package daggertest

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
)

// A mirror is the engine's lasting copy of the host paths that one client has had it read.
// A sync sends only the files whose size, time or mode differ, and deletes only below its path.
type mirror struct {
	dir string

	mutex sync.Mutex
	sent  int64
}

// Uploaded returns how many bytes of files the engine has been sent, in all its sessions.
func (s *Server) Uploaded() int64 {
	s.mirror.mutex.Lock()
	defer s.mirror.mutex.Unlock()
	return s.mirror.sent
}

// Mirrored returns the host paths of the files that the engine has a copy of.
func (s *Server) Mirrored() (paths []string) {
	_ = filepath.WalkDir(s.mirror.dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			paths = append(paths, path[len(s.mirror.dir):])
		}
		return err
	})
	return paths
}

// sync updates the copy of source, but for the excluded names in it, and puts the result at snapshot.
func (m *mirror) sync(source string, excluded []string, snapshot string) error {
	if !filepath.IsAbs(source) || strings.ContainsAny(strings.Join(excluded, ""), `*?[\/!`) {
		return errNotModelled
	}
	m.mutex.Lock()
	defer m.mutex.Unlock()
	copied := filepath.Join(m.dir, source)
	if err := errors.Join(os.MkdirAll(filepath.Dir(copied), 0o755), m.update(source, copied, excluded)); err != nil {
		return err
	}
	// update never writes to a file that exists, so links are as good as copies.
	if output, err := exec.Command("cp", "-al", copied, snapshot).CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, output)
	}
	for _, name := range excluded {
		if err := os.RemoveAll(filepath.Join(snapshot, name)); err != nil {
			return err
		}
	}
	return nil
}

// update leaves root as every file's owner.
func (m *mirror) update(source, copied string, excluded []string) error {
	info, err := os.Lstat(source)
	if err != nil {
		return err
	}
	old, err := os.Lstat(copied)
	switch {
	case err == nil && old.IsDir() && info.IsDir():
	case err == nil && old.Mode() == info.Mode() && old.Size() == info.Size() && old.ModTime().Equal(info.ModTime()):
		return nil
	default:
		if err := os.RemoveAll(copied); err != nil {
			return err
		}
	}
	switch {
	case info.IsDir():
		err = m.updateDir(source, copied, excluded)
	case info.Mode().IsRegular():
		err = m.send(source, copied)
	default:
		link, err := os.Readlink(source)
		return errors.Join(err, os.Symlink(link, copied))
	}
	return errors.Join(err, os.Chmod(copied, info.Mode()), os.Chtimes(copied, time.Time{}, info.ModTime()))
}

func (m *mirror) updateDir(source, copied string, excluded []string) error {
	if err := os.MkdirAll(copied, 0o700); err != nil {
		return err
	}
	wanted, err := os.ReadDir(source)
	present, presentErr := os.ReadDir(copied)
	err = errors.Join(err, presentErr)
	for _, entry := range present {
		if _, missing := os.Lstat(filepath.Join(source, entry.Name())); missing != nil && !slices.Contains(excluded, entry.Name()) {
			err = errors.Join(err, os.RemoveAll(filepath.Join(copied, entry.Name())))
		}
	}
	for _, entry := range wanted {
		if !slices.Contains(excluded, entry.Name()) {
			err = errors.Join(err, m.update(filepath.Join(source, entry.Name()), filepath.Join(copied, entry.Name()), nil))
		}
	}
	return err
}

func (m *mirror) send(source, copied string) error {
	in, err := os.Open(source)
	if err != nil {
		return err
	}
	defer in.Close()
	out, err := os.Create(copied)
	if err != nil {
		return err
	}
	n, err := io.Copy(out, in)
	m.sent += n
	return errors.Join(err, out.Close())
}
