package rootfs

import (
	"archive/tar"
	"bufio"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
)

// Layers are merged in memory and not by the registry library, whose tar lists
// upper layers first: a hard link can then come before its target, or point at
// a later version of it.

const (
	whiteoutPrefix = ".wh."
	opaqueMarker   = ".wh..wh..opq"
	maxSymlinks    = 40
)

// An inode is shared by the names that are hard links to it.
type inode struct {
	header tar.Header
	// offset is where a file's content starts in merger.spool.
	offset int64
}

type node struct {
	*inode
	// layer is the last one that wrote this name, or something below it.
	layer    int
	children map[string]*node
}

type merger struct {
	top   *node
	layer int
	// spool is a scratch file with the contents of all files, one after another.
	spool *os.File
	size  int64
}

func newDir() *node {
	return &node{inode: &inode{header: tar.Header{Typeflag: tar.TypeDir, Mode: 0o755, ModTime: time.Unix(0, 0)}}, children: map[string]*node{}}
}

// flatten writes the file system that the layers add up to, sorted by name.
func flatten(layers []v1.Layer, spoolPath, outPath string) error {
	spool, err := os.Create(spoolPath)
	if err != nil {
		return err
	}
	defer spool.Close()
	m := &merger{top: newDir(), spool: spool}
	for i, layer := range layers {
		m.layer = i
		if err := m.apply(layer); err != nil {
			return fmt.Errorf("layer %d: %w", i+1, err)
		}
	}
	out, err := os.Create(outPath)
	if err != nil {
		return err
	}
	buffered := bufio.NewWriterSize(out, 1<<16)
	writer := tar.NewWriter(buffered)
	return errors.Join(m.write(writer, "", m.top, map[*inode]string{}), writer.Close(), buffered.Flush(), out.Close())
}

func (m *merger) apply(layer v1.Layer) error {
	in, err := layer.Uncompressed()
	if err != nil {
		return err
	}
	defer in.Close()
	reader := tar.NewReader(in)
	for {
		header, err := reader.Next()
		if errors.Is(err, io.EOF) {
			// The layer's digest is checked at the end of its stream.
			_, err := io.Copy(io.Discard, in)
			return err
		} else if err != nil {
			return err
		}
		if err := m.add(header, reader); err != nil {
			return fmt.Errorf("entry %q: %w", header.Name, err)
		}
	}
}

func (m *merger) add(header *tar.Header, content io.Reader) error {
	dirName, base := path.Split(path.Clean("/" + header.Name))
	if base == "" || header.Typeflag == tar.TypeXGlobalHeader {
		return nil
	}
	dir, err := m.dir(dirName, maxSymlinks)
	if err != nil {
		return err
	}
	if base == opaqueMarker {
		m.hideLower(dir)
		return nil
	}
	if hidden, isWhiteout := strings.CutPrefix(base, whiteoutPrefix); isWhiteout {
		if old := dir.children[hidden]; old != nil && old.layer == m.layer {
			m.hideLower(old)
		} else {
			delete(dir.children, hidden)
		}
		return nil
	}

	added := &node{inode: &inode{header: *header, offset: m.size}, layer: m.layer}
	switch header.Typeflag {
	case tar.TypeDir:
		added.children = map[string]*node{}
		if old := dir.children[base]; old != nil && old.children != nil {
			added.children = old.children
		}
	case tar.TypeLink:
		targetDirName, targetBase := path.Split(path.Clean("/" + header.Linkname))
		targetDir, err := m.dir(targetDirName, maxSymlinks)
		if err != nil {
			return err
		}
		target := targetDir.children[targetBase]
		if target == nil || target.children != nil {
			return fmt.Errorf("it links to %q, which is no file of the image", header.Linkname)
		}
		added.inode = target.inode
	case tar.TypeReg, tar.TypeGNUSparse:
		added.header.Typeflag = tar.TypeReg
		written, err := io.Copy(m.spool, content)
		if m.size += written; err != nil {
			return err
		}
	}
	dir.children[base] = added
	return nil
}

// dir returns the directory at an absolute name, making it if need be. Links
// resolve as they do in the container, so no entry of the result is below one.
func (m *merger) dir(name string, linksLeft int) (*node, error) {
	parts := strings.FieldsFunc(name, func(r rune) bool { return r == '/' })
	current := m.top
	for i, part := range parts {
		next := current.children[part]
		switch {
		case next == nil:
			next = newDir()
			current.children[part] = next
		case next.header.Typeflag == tar.TypeSymlink && linksLeft > 0:
			target := next.header.Linkname
			if !path.IsAbs(target) {
				target = path.Join("/", path.Join(parts[:i]...), target)
			}
			return m.dir(path.Join(target, path.Join(parts[i+1:]...)), linksLeft-1)
		case next.children == nil:
			return nil, fmt.Errorf("/%s is not a directory", path.Join(parts[:i+1]...))
		}
		next.layer, current = m.layer, next
	}
	return current, nil
}

// hideLower removes what earlier layers put below dir.
func (m *merger) hideLower(dir *node) {
	for name, child := range dir.children {
		if child.layer < m.layer {
			delete(dir.children, name)
		} else {
			m.hideLower(child)
		}
	}
}

func (m *merger) write(writer *tar.Writer, prefix string, dir *node, firstNames map[*inode]string) error {
	for _, base := range slices.Sorted(maps.Keys(dir.children)) {
		child := dir.children[base]
		header := child.header
		header.Name, header.Format = prefix+base, tar.FormatPAX
		header.AccessTime, header.ChangeTime = time.Time{}, time.Time{}
		if header.Typeflag == tar.TypeDir {
			header.Name += "/"
		} else if first, seen := firstNames[child.inode]; seen {
			header.Typeflag, header.Linkname = tar.TypeLink, first
		} else {
			firstNames[child.inode] = header.Name
		}
		if header.Typeflag != tar.TypeReg {
			header.Size = 0
		}
		if err := writer.WriteHeader(&header); err != nil {
			return err
		}
		if _, err := io.Copy(writer, io.NewSectionReader(m.spool, child.offset, header.Size)); err != nil {
			return err
		}
		if err := m.write(writer, header.Name, child, firstNames); err != nil {
			return err
		}
	}
	return nil
}
