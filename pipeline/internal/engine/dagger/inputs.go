package dagger

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"gdrstack/pipeline/internal/engine"
)

const expireTimeout = 30 * time.Second

// uploads names each root and mount to the engine once in a session.
type uploads struct {
	transport transport
	stage     stage

	mutex sync.Mutex
	known map[string]*upload
}

type upload struct {
	sync.Mutex
	id id
}

// once stages what write makes and has send upload it, unless that has succeeded for key.
func (u *uploads) once(ctx context.Context, key string, write func(path string) error, send func(path string) (id, error)) (id, error) {
	u.mutex.Lock()
	if u.known[key] == nil {
		u.known[key] = &upload{}
	}
	entry := u.known[key]
	u.mutex.Unlock()

	entry.Lock()
	defer entry.Unlock()
	if entry.id != "" {
		return entry.id, nil
	}
	err := u.stage.offer(ctx, write, func(path string) (err error) {
		entry.id, err = send(path)
		return err
	})
	return entry.id, err
}

// root returns the directory that a root archive holds. It goes as an image,
// because no other upload keeps the files' owners.
func (u *uploads) root(ctx context.Context, step engine.Step) (id, error) {
	write := func(path string) error { return writeRootImage(path, step.Root, step.Arch) }
	return u.once(ctx, step.Arch+" "+step.Root.SHA256, write, func(path string) (id, error) {
		tarball, err := syncedID(ctx, u.transport, from("host").then("file", arg("path", path)))
		if err != nil {
			return "", err
		}
		return syncedID(ctx, u.transport, emptyContainer(step.Arch).then("import", arg("source", tarball)).then("rootfs"))
	})
}

// source sends a copy: Dagger misses an edit that keeps a known path's size and
// time, reads a file's name as a pattern, and makes that name part of its key.
// Hard links would not do, since the stage sets times, and a link changes its file's fingerprint.
func (u *uploads) source(ctx context.Context, source engine.Source) (id, error) {
	write := func(path string) error { return copyTree(ctx, source.Path, path) }
	return u.once(ctx, source.Fingerprint, write, func(path string) (id, error) {
		kind := "file"
		if source.IsDir {
			kind = "directory"
		}
		return syncedID(ctx, u.transport, from("host").then(kind, arg("path", path)))
	})
}

// expire has the engine drop its copies of old inputs. If it fails, a later run does that.
func (u *uploads) expire(ctx context.Context) {
	u.mutex.Lock()
	defer u.mutex.Unlock()
	if len(u.known) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, expireTimeout)
	defer cancel()
	_ = u.stage.expire(time.Now(), func(emptyDir string, kept []string) error {
		// Dagger deletes from its mirror what the host lacks, but for what is excluded.
		_, err := syncedID(ctx, u.transport, from("host").then("directory", arg("path", emptyDir), arg("exclude", kept), arg("noCache", true)))
		return err
	})
}

// copyTree keeps links, modes and times, except that every directory is its
// owner's to write, so that the copy can be removed, and the top one is 0755.
func copyTree(ctx context.Context, source, target string) error {
	var finish []func() error
	err := filepath.WalkDir(source, func(path string, entry fs.DirEntry, err error) error {
		if err := errors.Join(err, ctx.Err()); err != nil {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		copied, mode := target+path[len(source):], info.Mode()
		switch {
		case mode&fs.ModeSymlink != 0:
			link, err := os.Readlink(path)
			if err != nil {
				return err
			}
			return os.Symlink(link, copied)
		case mode.IsDir():
			if mode |= 0o700; path == source {
				mode = 0o755
			}
			err = os.Mkdir(copied, 0o700)
		case mode.IsRegular():
			err = copyFile(path, copied)
		default:
			err = fmt.Errorf("%s is not a file, a directory or a link", path)
		}
		finish = append(finish, func() error {
			return errors.Join(os.Chmod(copied, mode), os.Chtimes(copied, time.Time{}, info.ModTime()))
		})
		return err
	})
	for _, action := range slices.Backward(finish) {
		if err == nil {
			err = action()
		}
	}
	return err
}

func copyFile(source, target string) error {
	in, err := os.Open(source)
	if err != nil {
		return err
	}
	defer in.Close()
	return writeFile(target, 0o600, func(out io.Writer) error {
		_, err := io.Copy(out, in)
		return err
	})
}

func writeFile(path string, mode fs.FileMode, write func(io.Writer) error) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	return errors.Join(write(file), file.Chmod(mode), file.Close())
}
