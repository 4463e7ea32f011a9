package archive

import (
	"archive/tar"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// A renamer maps a clean name in the archive to one in the directory, or to "" to leave it out.
type renamer func(name string) string

type extractor struct {
	root        *os.Root
	opt         Options
	bytesLeft   int64
	entriesLeft int
	stripped    bool
	wrote       bool
	// dirs get their mode and time last, when nothing more is written into them.
	dirs map[string]*tar.Header
}

func extractInto(dir string, opt Options, extract func(*extractor) error) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	opt.MaxBytes, opt.MaxEntries = cmp.Or(opt.MaxBytes, 64<<30), cmp.Or(opt.MaxEntries, 2_000_000)
	x := &extractor{root: root, opt: opt, bytesLeft: opt.MaxBytes, entriesLeft: opt.MaxEntries, dirs: map[string]*tar.Header{}}
	if err := extract(x); err != nil {
		return err
	}
	if x.stripped && !x.wrote {
		return fmt.Errorf("nothing is left after dropping %d leading directories", opt.Strip)
	}
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(x.dirs))) {
		if err := x.setModeAndTime(name, x.dirs[name]); err != nil {
			return err
		}
	}
	return nil
}

func (x *extractor) strip(name string) string {
	for range x.opt.Strip {
		_, name, _ = strings.Cut(name, "/")
		x.stripped = true
	}
	return name
}

func (x *extractor) tar(in io.Reader, rename renamer) error {
	reader := tar.NewReader(in)
	for first := true; ; first = false {
		header, err := reader.Next()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil && first:
			return fmt.Errorf("it is damaged, or not a tar archive (plain, gzip, xz, bzip2 or zstd): %w", err)
		case err != nil:
			return err
		case header.Typeflag == tar.TypeXGlobalHeader:
			continue
		}
		if x.entriesLeft--; x.entriesLeft < 0 {
			return fmt.Errorf("it has more than %d entries", x.opt.MaxEntries)
		}
		if x.bytesLeft -= max(header.Size, 0); x.bytesLeft < 0 {
			return fmt.Errorf("it unpacks to more than %d bytes", x.opt.MaxBytes)
		}
		if err := x.entry(header, reader, rename); err != nil {
			return fmt.Errorf("entry %q: %w", header.Name, err)
		}
	}
}

func localName(name string, rename renamer) (string, error) {
	if path.IsAbs(name) || slices.Contains(strings.Split(name, "/"), "..") {
		return "", errors.New("the path leads out of the directory")
	}
	if name = path.Clean(name); name == "." {
		return "", nil
	}
	return rename(name), nil
}

func (x *extractor) entry(header *tar.Header, content io.Reader, rename renamer) error {
	name, err := localName(header.Name, rename)
	if err != nil || name == "" {
		return err
	}
	x.wrote = true
	switch header.Typeflag {
	case tar.TypeDir:
		x.dirs[name] = header
		return x.makeDir(name)
	case tar.TypeReg, tar.TypeGNUSparse:
		return x.replace(name, func() error { return x.writeFile(name, header, content) })
	case tar.TypeSymlink:
		// A link may point anywhere, since it is meant for a container. os.Root follows none that leads outside.
		return x.replace(name, func() error {
			if err := x.root.Symlink(header.Linkname, name); err != nil {
				return err
			}
			return x.setLinkTime(name, header.ModTime)
		})
	case tar.TypeLink:
		target, err := localName(header.Linkname, rename)
		if err != nil || target == name {
			return err
		}
		return x.replace(name, func() error { return x.root.Link(target, name) })
	}
	return errors.New("it is a device or a pipe, and only files, directories and links are unpacked")
}

// makeDir makes a directory and those above it, whatever the umask. A link to
// a directory inside the root serves as that directory.
func (x *extractor) makeDir(name string) error {
	info, err := x.root.Stat(name)
	switch {
	case err == nil && info.IsDir():
		return nil
	case err == nil:
		return fmt.Errorf("%s is a file, and the archive needs a directory there", name)
	case !errors.Is(err, fs.ErrNotExist):
		return err
	}
	if err := x.makeDir(path.Dir(name)); err != nil {
		return err
	}
	if err := x.root.Mkdir(name, 0o755); err != nil {
		return err
	}
	return x.root.Chmod(name, 0o755)
}

// replace unlinks first, so that nothing is written through a link.
func (x *extractor) replace(name string, create func() error) error {
	if err := x.makeDir(path.Dir(name)); err != nil {
		return err
	}
	if err := x.root.Remove(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	delete(x.dirs, name)
	return create()
}

func (x *extractor) writeFile(name string, header *tar.Header, content io.Reader) error {
	file, err := x.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	return x.setModeAndTime(name, header)
}

func (x *extractor) setModeAndTime(name string, header *tar.Header) error {
	keep := fs.ModePerm | fs.ModeSticky
	if x.opt.KeepSetID {
		keep |= fs.ModeSetuid | fs.ModeSetgid
	}
	if err := x.root.Chtimes(name, header.ModTime, header.ModTime); err != nil {
		return err
	}
	return x.root.Chmod(name, header.FileInfo().Mode()&keep)
}

// setLinkTime exists because os.Root has no way to set the time of a link itself.
func (x *extractor) setLinkTime(name string, mtime time.Time) error {
	parent, err := x.root.Open(path.Dir(name))
	if err != nil {
		return err
	}
	defer parent.Close()
	stamp, err := unix.TimeToTimespec(mtime)
	if err != nil {
		return err
	}
	return unix.UtimesNanoAt(int(parent.Fd()), path.Base(name), []unix.Timespec{stamp, stamp}, unix.AT_SYMLINK_NOFOLLOW)
}
