package image

import (
	"archive/tar"
	"bytes"
	"fmt"
	"io"
	"path"
	"strings"
)

// whiteoutPrefix starts the name of an entry that removes a file of the layers below.
const whiteoutPrefix = ".wh."

// split returns count layers that turn base into root. layerOf says where a name goes, and
// removals go in the last. Each layer has the directories above its files, so that it needs no other.
func split(base, root *fileSystem, count int, layerOf func(name string) int) ([]*fileSystem, error) {
	layers := make([]*fileSystem, count)
	for i := range layers {
		layers[i] = &fileSystem{root.File, map[string]*entry{}}
	}
	added := map[string]bool{}
	add := func(layer int, name string, e *entry) {
		for ; name != "."; name, e = path.Dir(name), root.entries[path.Dir(name)] {
			layers[layer].entries[name], added[name] = e, true
		}
	}
	changed, err := changedFiles(base, root)
	if err != nil {
		return nil, err
	}
	// Backwards, a directory comes after what is in it, which may have brought it already.
	for i := len(changed) - 1; i >= 0; i-- {
		names, layer := changed[i], 0
		for _, name := range names {
			if strings.HasPrefix(path.Base(name), whiteoutPrefix) {
				return nil, fmt.Errorf("no image can hold /%s, whose name marks a removal", name)
			}
			// A hard link cannot reach into another layer.
			layer = max(layer, layerOf(name))
		}
		for _, name := range names {
			if !added[name] {
				add(layer, name, root.entries[name])
			}
		}
	}
	for name := range base.entries {
		dir := path.Dir(name)
		if root.entries[name] == nil && (dir == "." || root.isDir(dir)) {
			add(count-1, path.Join(dir, whiteoutPrefix+path.Base(name)), &entry{Header: tar.Header{Typeflag: tar.TypeReg}})
		}
	}
	return layers, nil
}

// changedFiles returns the names of each file that base does not have just so, in the order of their first names.
func changedFiles(base, root *fileSystem) (changed [][]string, err error) {
	var files []*entry
	names := map[*entry][]string{}
	for _, name := range root.names() {
		e := root.entries[name]
		if names[e] = append(names[e], name); len(names[e]) == 1 {
			files = append(files, e)
		}
	}
	// kept holds the base's files that stay. If hard links have come apart, only one of them can.
	kept, buffer := map[*entry]bool{}, make([]byte, 1<<17)
	for _, e := range files {
		old := base.entries[names[e][0]]
		same := old != nil && !kept[old] && sameHeader(old, e)
		for _, name := range names[e] {
			same = same && base.entries[name] == old
		}
		if same {
			if same, err = sameContent(base.content(old), root.content(e), buffer); err != nil {
				return nil, fmt.Errorf("/%s: %w", names[e][0], err)
			}
		}
		if same {
			kept[old] = true
		} else {
			changed = append(changed, names[e])
		}
	}
	return changed, nil
}

func sameHeader(a, b *entry) bool {
	return a.Typeflag == b.Typeflag && a.Size == b.Size && a.Linkname == b.Linkname && a.Uid == b.Uid && a.Gid == b.Gid &&
		(a.Typeflag == tar.TypeSymlink || a.Mode&0o7777 == b.Mode&0o7777) && a.PAXRecords[capabilities] == b.PAXRecords[capabilities]
}

// sameContent compares two files of one size.
func sameContent(a, b *io.SectionReader, buffer []byte) (bool, error) {
	for left := a.Size(); left > 0; {
		size := min(left, int64(len(buffer)/2))
		ofA, ofB := buffer[:size], buffer[size:2*size]
		if _, err := io.ReadFull(a, ofA); err != nil {
			return false, err
		}
		if _, err := io.ReadFull(b, ofB); err != nil || !bytes.Equal(ofA, ofB) {
			return false, err
		}
		left -= size
	}
	return true, nil
}
