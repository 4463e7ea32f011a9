package archive

import (
	"archive/tar"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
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
// out the names for which skip, which may be nil, is true.
func walk(dir string, skip Skip, visit func(entry) error) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	if err := walkBelow(root, ".", skip, visit); err != nil {
		return fmt.Errorf("%s: %w", dir, err)
	}
	return nil
}

// walkBelow avoids io/fs, which refuses names that are not UTF-8.
func walkBelow(root *os.Root, dir string, skip Skip, visit func(entry) error) error {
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
		if skip != nil && skip(e.name) {
			continue
		}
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
		if err := visit(e); err != nil {
			return err
		}
		if e.info.IsDir() {
			if err := walkBelow(root, e.name, skip, visit); err != nil {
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
	err := walk(dir, nil, func(e entry) error {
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
