package boot

import (
	"bufio"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
)

// File types as cpio spells them.
const (
	modeCharDevice = 0o020000
	modeDir        = 0o040000
	modeRegular    = 0o100000
	modeSymlink    = 0o120000
)

// cpio writes the "newc" archive that the kernel unpacks. Its writer keeps the first error. It is written by
// hand because cavaliergopher/cpio cannot write device numbers, which /dev/console needs.
type cpio struct {
	out    *bufio.Writer
	inodes int
}

type cpioEntry struct {
	name         string
	mode         uint32
	content      []byte
	major, minor int
}

func (c *cpio) add(entry cpioEntry) {
	c.inodes++
	const links = 1
	n, _ := fmt.Fprintf(c.out, "070701%08x%08x%016x%08x%08x%08x%016x%08x%08x%08x%08x%s\x00",
		c.inodes, entry.mode, 0, links, 0, len(entry.content), 0, entry.major, entry.minor, len(entry.name)+1, 0, entry.name)
	c.pad(n)
	n, _ = c.out.Write(entry.content)
	c.pad(n)
}

func (c *cpio) pad(written int) {
	_, _ = c.out.Write(make([]byte, -written&3))
}

func writeInitramfs(file string, staged *os.Root, init string, setup map[string][]byte) error {
	out, err := os.Create(file)
	if err != nil {
		return err
	}
	defer out.Close()
	archive := cpio{out: bufio.NewWriter(out)}
	root, err := fs.Sub(staged.FS(), stagedRoot)
	if err != nil {
		return err
	}
	err = fs.WalkDir(root, ".", func(name string, found fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		entry := cpioEntry{name: name, mode: modeDir | 0o755}
		switch {
		case found.Type() == fs.ModeSymlink:
			var target string
			target, err = staged.Readlink(path.Join(stagedRoot, name))
			entry.mode, entry.content = modeSymlink|0o777, []byte(target)
		case found.Type().IsRegular():
			var info fs.FileInfo
			if info, err = found.Info(); err != nil {
				return err
			}
			entry.mode = modeRegular | uint32(info.Mode().Perm())
			entry.content, err = fs.ReadFile(root, name)
		case !found.IsDir():
			return nil
		}
		archive.add(entry)
		return err
	})
	if err != nil {
		return err
	}
	for _, dir := range []string{"dev", "proc", "sys"} {
		archive.add(cpioEntry{name: dir, mode: modeDir | 0o755})
	}
	for _, name := range slices.Sorted(maps.Keys(setup)) {
		file := path.Join(guestDir[1:], name)
		for i, char := range file {
			if char == '/' {
				archive.add(cpioEntry{name: file[:i], mode: modeDir | 0o755})
			}
		}
		archive.add(cpioEntry{name: file, mode: modeRegular | 0o644, content: setup[name]})
	}
	archive.add(cpioEntry{name: "dev/console", mode: modeCharDevice | 0o600, major: 5, minor: 1})
	archive.add(cpioEntry{name: "init", mode: modeRegular | 0o755, content: []byte(init)})
	archive.add(cpioEntry{name: "TRAILER!!!"})
	if err := archive.out.Flush(); err != nil {
		return err
	}
	return out.Close()
}
