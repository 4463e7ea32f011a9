// Package inspect reads a staged tree and finds what must not be shipped.
//
// Every path is absolute, as it will be installed. Globs are doublestar
// patterns, relative to a prefix.
package inspect

import (
	"bufio"
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
)

// A Tree lists a staged directory.
type Tree struct {
	Dir string
	// Entries are sorted by path, and include directories.
	Entries []Entry
}

// An Entry is one path in a Tree.
type Entry struct {
	Path string
	Mode fs.FileMode
	// Target is where a link points.
	Target string
	Size   int64
	// ELF is nil for any other kind of file.
	ELF *ELF
	// Interpreter holds the words after an executable script's #!.
	Interpreter []string
}

// IsLink reports whether the entry is a symbolic link.
func (e Entry) IsLink() bool { return e.Mode&fs.ModeSymlink != 0 }

// Scan lists dir, a DESTDIR. It follows no link.
func Scan(dir string) (*Tree, error) {
	if info, err := os.Lstat(dir); err != nil {
		return nil, err
	} else if !info.IsDir() {
		return nil, fmt.Errorf("%s is not a directory", dir)
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()

	tree := &Tree{Dir: dir}
	err = fs.WalkDir(root.FS(), ".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		entry, err := readEntry(root, name)
		if err != nil {
			return fmt.Errorf("/%s: %w", name, err)
		}
		tree.Entries = append(tree.Entries, entry)
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("reading the installed files: %w", err)
	}
	slices.SortFunc(tree.Entries, func(a, b Entry) int { return strings.Compare(a.Path, b.Path) })
	return tree, nil
}

func readEntry(root *os.Root, name string) (Entry, error) {
	info, err := root.Lstat(name)
	if err != nil {
		return Entry{}, err
	}
	entry := Entry{Path: "/" + name, Mode: info.Mode()}
	if entry.IsLink() {
		entry.Target, err = root.Readlink(name)
	}
	if !entry.Mode.IsRegular() {
		return entry, err
	}
	entry.Size = info.Size()
	file, err := root.Open(name)
	if err != nil {
		return Entry{}, err
	}
	defer file.Close()
	// The kernel reads this much of a script's first line.
	start, _ := bufio.NewReaderSize(file, 256).Peek(256)
	if bytes.HasPrefix(start, []byte("\x7fELF")) {
		entry.ELF, err = readELF(file)
	} else if line, ok := strings.CutPrefix(string(start), "#!"); ok && entry.Mode&0o111 != 0 {
		line, _, _ = strings.Cut(line, "\n")
		entry.Interpreter = strings.Fields(line)
	}
	return entry, err
}

func (t *Tree) lookup(name string) *Entry {
	i, found := slices.BinarySearchFunc(t.Entries, name, func(e Entry, name string) int { return strings.Compare(e.Path, name) })
	if !found {
		return nil
	}
	return &t.Entries[i]
}

// maxLinks is how many links Linux follows in one path.
const maxLinks = 40

// Resolve follows the tree's links as they would be followed once installed.
// It returns where name leads, and the entry there if the tree has one.
func (t *Tree) Resolve(name string) (string, *Entry) {
	resolved, rest := "/", strings.Split(name, "/")
	for links := 0; len(rest) > 0; {
		resolved, rest = path.Join(resolved, rest[0]), rest[1:]
		entry := t.lookup(resolved)
		if entry == nil || !entry.IsLink() {
			continue
		}
		if links++; links > maxLinks {
			return resolved, nil
		}
		resolved, rest = path.Dir(resolved), append(strings.Split(entry.Target, "/"), rest...)
		if path.IsAbs(entry.Target) {
			resolved = "/"
		}
	}
	return resolved, t.lookup(resolved)
}
