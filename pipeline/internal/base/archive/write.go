package archive

import (
	"archive/tar"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"time"
)

// An entry is a file, a directory or a symbolic link below a root.
type entry struct {
	root *os.Root
	name string
	info fs.FileInfo
	link string
}

func (e entry) copyTo(w io.Writer) error {
	if !e.info.Mode().IsRegular() {
		return nil
	}
	file, err := e.root.Open(e.name)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.Copy(w, file)
	return err
}

// walk visits all below dir in order of name, and follows no link. It leaves
// out what lies below an entry for which visit returns fs.SkipDir.
func walk(dir string, visit func(entry) error) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	if err := walkBelow(root, ".", visit); err != nil {
		return fmt.Errorf("%s: %w", dir, err)
	}
	return nil
}

// walkBelow avoids io/fs, which refuses names that are not UTF-8.
func walkBelow(root *os.Root, dir string, visit func(entry) error) error {
	file, err := root.Open(dir)
	if err != nil {
		return err
	}
	names, err := file.Readdirnames(0)
	file.Close()
	if err != nil {
		return err
	}
	slices.Sort(names)
	for _, name := range names {
		e := entry{root: root, name: path.Join(dir, name)}
		if e.info, err = root.Lstat(e.name); err != nil {
			return err
		}
		switch e.info.Mode().Type() {
		case 0, fs.ModeDir:
		case fs.ModeSymlink:
			if e.link, err = root.Readlink(e.name); err != nil {
				return err
			}
		default:
			return fmt.Errorf("%s is not a file, a directory or a link", e.name)
		}
		if err := visit(e); errors.Is(err, fs.SkipDir) {
			continue
		} else if err != nil {
			return err
		}
		if e.info.IsDir() {
			if err := walkBelow(root, e.name, visit); err != nil {
				return err
			}
		}
	}
	return nil
}

// WriteTar writes all below dir, sorted and owned by root, so that equal trees
// give equal bytes. Every entry gets mtime, unless that is the zero time.
func WriteTar(w io.Writer, dir string, mtime time.Time) error {
	writer := tar.NewWriter(w)
	err := walk(dir, func(e entry) error {
		header := &tar.Header{Typeflag: tar.TypeReg, Name: e.name, Mode: tarMode(e.info.Mode()), ModTime: mtime, Format: tar.FormatPAX}
		if mtime.IsZero() {
			header.ModTime = e.info.ModTime()
		}
		switch {
		case e.info.IsDir():
			header.Typeflag, header.Name = tar.TypeDir, e.name+"/"
		case e.link != "":
			header.Typeflag, header.Linkname, header.Mode = tar.TypeSymlink, e.link, 0o777
		default:
			header.Size = e.info.Size()
		}
		if err := writer.WriteHeader(header); err != nil {
			return err
		}
		return e.copyTo(writer)
	})
	if err != nil {
		return err
	}
	return writer.Close()
}

func tarMode(mode fs.FileMode) int64 {
	bits := int64(mode.Perm())
	for flag, bit := range map[fs.FileMode]int64{fs.ModeSetuid: 0o4000, fs.ModeSetgid: 0o2000, fs.ModeSticky: 0o1000} {
		if mode&flag != 0 {
			bits |= bit
		}
	}
	return bits
}

// walkSource leaves out git's own files, which differ in each clone and may hold a login.
func walkSource(dir string, visit func(entry) error) error {
	return walk(dir, func(e entry) error {
		if e.info.Name() == ".git" {
			return fs.SkipDir
		}
		return visit(e)
	})
}

// DigestDir returns a sha256 over the names, contents, link targets and
// owner's exec bits below dir. Times, owners, the umask and .git do not count.
func DigestDir(dir string) (string, error) {
	hash := sha256.New()
	err := walkSource(dir, func(e entry) error {
		kind, size := "file", e.info.Size()
		switch {
		case e.info.IsDir():
			kind, size = "dir", 0
		case e.link != "":
			kind, size = "link", 0
		case e.info.Mode()&0o100 != 0:
			kind = "program"
		}
		fmt.Fprintf(hash, "%s\x00%d\x00", strings.Join([]string{kind, e.name, e.link}, "\x00"), size)
		return e.copyTo(hash)
	})
	if err != nil {
		return "", err
	}
	return hex.EncodeToString(hash.Sum(nil)), nil
}

// CopyDir copies into an empty directory what DigestDir covers. Files keep their times, which make reads.
func CopyDir(from, to string) error {
	target, err := os.OpenRoot(to)
	if err != nil {
		return err
	}
	defer target.Close()
	return walkSource(from, func(e entry) error {
		mode := fs.FileMode(0o644)
		if e.info.Mode()&0o100 != 0 {
			mode = 0o755
		}
		switch {
		case e.link != "":
			return target.Symlink(e.link, e.name)
		case e.info.IsDir():
			return errors.Join(target.Mkdir(e.name, mode), target.Chmod(e.name, mode))
		}
		file, err := target.Create(e.name)
		if err != nil {
			return err
		}
		return errors.Join(e.copyTo(file), file.Chmod(mode), file.Close(), target.Chtimes(e.name, time.Time{}, e.info.ModTime()))
	})
}
