package archive

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"time"
)

// A node is a file, a directory or a symbolic link below a root.
type node struct {
	root *os.Root
	name string
	info fs.FileInfo
	link string
}

func (n node) copyTo(w io.Writer) error {
	if !n.info.Mode().IsRegular() {
		return nil
	}
	file, err := n.root.Open(n.name)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.Copy(w, file)
	return err
}

// walk visits all below dir in order of name, and follows no link. It leaves
// out what lies below a node for which visit returns fs.SkipDir.
func walk(dir string, visit func(node) error) error {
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
func walkBelow(root *os.Root, dir string, visit func(node) error) error {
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
		n := node{root: root, name: path.Join(dir, name)}
		if n.info, err = root.Lstat(n.name); err != nil {
			return err
		}
		switch n.info.Mode().Type() {
		case 0, fs.ModeDir:
		case fs.ModeSymlink:
			if n.link, err = root.Readlink(n.name); err != nil {
				return err
			}
		default:
			return fmt.Errorf("%s is not a file, a directory or a link", n.name)
		}
		if err := visit(n); errors.Is(err, fs.SkipDir) {
			continue
		} else if err != nil {
			return err
		}
		if n.info.IsDir() {
			if err := walkBelow(root, n.name, visit); err != nil {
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
	err := walk(dir, func(n node) error {
		header := &tar.Header{Typeflag: tar.TypeReg, Name: n.name, Mode: tarMode(n.info.Mode()), ModTime: mtime, Format: tar.FormatPAX}
		if mtime.IsZero() {
			header.ModTime = n.info.ModTime()
		}
		switch {
		case n.info.IsDir():
			header.Typeflag, header.Name = tar.TypeDir, n.name+"/"
		case n.link != "":
			header.Typeflag, header.Linkname, header.Mode = tar.TypeSymlink, n.link, 0o777
		default:
			header.Size = n.info.Size()
		}
		if err := writer.WriteHeader(header); err != nil {
			return err
		}
		return n.copyTo(writer)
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
