package backend

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
)

// workDir holds files until they are whole, and the directories by which writers take turns. Each writer empties it.
const workDir = ".work"

// Dir is a back end in a local directory. No link leads a read or a write out of it.
type Dir struct {
	path    string
	counter atomic.Int64

	mutex    sync.Mutex
	unsynced []string
}

// NewDir returns the back end at a path, which the first Lock creates.
func NewDir(path string) *Dir { return &Dir{path: path} }

func (d *Dir) String() string { return d.path }

// URL returns a file: URL.
func (d *Dir) URL() string {
	absolute, err := filepath.Abs(d.path)
	if err != nil {
		absolute = d.path
	}
	return "file://" + EscapePath(absolute)
}

// in runs an operation inside the directory.
func (d *Dir) in(ctx context.Context, operation func(*os.Root) error) error {
	if err := context.Cause(ctx); err != nil {
		return err
	}
	root, err := os.OpenRoot(d.path)
	if err != nil {
		return err
	}
	defer root.Close()
	if err := operation(root); err != nil {
		return fmt.Errorf("%s: %w", d.path, err)
	}
	return nil
}

// Open implements Backend.
func (d *Dir) Open(ctx context.Context, name string) (io.ReadCloser, error) {
	var file *os.File
	err := d.in(ctx, func(root *os.Root) (err error) {
		file, err = root.Open(name)
		return err
	})
	if err != nil {
		return nil, err
	}
	return file, nil
}

// Size implements Backend.
func (d *Dir) Size(ctx context.Context, name string) (int64, error) {
	var size int64
	err := d.in(ctx, func(root *os.Root) error {
		info, err := root.Stat(name)
		if err == nil {
			size = info.Size()
		}
		return err
	})
	return size, err
}

// List implements Backend.
func (d *Dir) List(ctx context.Context, dir string) ([]string, error) {
	var names []string
	err := d.in(ctx, func(root *os.Root) (err error) {
		names, err = filesBelow(root, dir)
		return err
	})
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return names, err
}

func filesBelow(root *os.Root, dir string) ([]string, error) {
	var names []string
	err := fs.WalkDir(root.FS(), path.Clean(dir), func(name string, entry fs.DirEntry, err error) error {
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return nil
		case err != nil:
			return err
		case name == workDir:
			return fs.SkipDir
		case !entry.IsDir():
			names = append(names, name)
		}
		return nil
	})
	slices.Sort(names)
	return names, err
}

// Put implements Backend.
func (d *Dir) Put(ctx context.Context, name string, content io.Reader, _ int64) error {
	return d.putWith(ctx, name, func(root *os.Root, temporary string) error { return create(root, temporary, content) })
}

// Copy makes a hard link where it can, so that a copy takes no space.
func (d *Dir) Copy(ctx context.Context, from, to string, _ int64) error {
	return d.putWith(ctx, to, func(root *os.Root, temporary string) error { return link(root, from, temporary) })
}

func (d *Dir) putWith(ctx context.Context, name string, fill func(root *os.Root, temporary string) error) error {
	return d.in(ctx, func(root *os.Root) error {
		temporary := d.temporaryName()
		if err := fill(root, temporary); err != nil {
			_ = root.Remove(temporary)
			return fmt.Errorf("writing %s: %w", name, err)
		}
		d.mutex.Lock()
		d.unsynced = append(d.unsynced, name)
		d.mutex.Unlock()
		return withParent(root, name, func() error { return root.Rename(temporary, name) })
	})
}

func (d *Dir) temporaryName() string { return fmt.Sprintf("%s/%d", workDir, d.counter.Add(1)) }

// Remove also removes the directories that it leaves empty.
func (d *Dir) Remove(ctx context.Context, name string) error {
	return d.in(ctx, func(root *os.Root) error {
		if err := root.Remove(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		for dir := path.Dir(name); dir != "." && root.Remove(dir) == nil; {
			dir = path.Dir(dir)
		}
		return nil
	})
}

// withParent runs an operation that makes name, making its directory if need be.
func withParent(root *os.Root, name string, operation func() error) error {
	err := operation()
	dir := path.Dir(name)
	if !errors.Is(err, fs.ErrNotExist) || dir == "." {
		return err
	}
	switch err := withParent(root, dir, func() error { return root.Mkdir(dir, 0o777) }); {
	case err == nil:
		if err := makeWorldReadable(root, dir); err != nil {
			return err
		}
	case !errors.Is(err, fs.ErrExist):
		return err
	}
	return operation()
}

// makeWorldReadable overrides the umask, since apt and web servers read as other users.
func makeWorldReadable(root *os.Root, dir string) error {
	info, err := root.Stat(dir)
	if err != nil {
		return err
	}
	return root.Chmod(dir, info.Mode()|0o755)
}

func create(root *os.Root, name string, content io.Reader) error {
	return withParent(root, name, func() error {
		file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
		if err != nil {
			return err
		}
		buffer := buffers.Get().(*[128 << 10]byte)
		defer buffers.Put(buffer)
		_, err = io.CopyBuffer(struct{ io.Writer }{file}, content, buffer[:])
		return errors.Join(err, file.Chmod(0o644), file.Close())
	})
}

var buffers = sync.Pool{New: func() any { return new([128 << 10]byte) }}

func link(root *os.Root, from, to string) error {
	if withParent(root, to, func() error { return root.Link(from, to) }) == nil {
		return nil
	}
	file, err := root.Open(from)
	if err != nil {
		return err
	}
	defer file.Close()
	return create(root, to, file)
}
