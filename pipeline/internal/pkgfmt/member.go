package pkgfmt

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
)

// Open returns the content of a Regular or Config file.
func (f File) Open() (io.ReadCloser, error) {
	if f.Source == "" {
		return io.NopCloser(bytes.NewReader(f.Content)), nil
	}
	return os.Open(f.Source)
}

// SHA256 returns the digest, in hex, of a Regular or Config file's content.
func (f File) SHA256() (string, error) {
	members, err := newMembers([]File{f})
	if err != nil {
		return "", err
	}
	return members[0].copyTo(io.Discard, sha256.New())
}

// HasContent tells a Regular or Config file from a link or a directory.
func (f File) HasContent() bool { return f.Kind == Regular || f.Kind == Config }

var specialBits = map[fs.FileMode]uint32{fs.ModeSetuid: 0o4000, fs.ModeSetgid: 0o2000, fs.ModeSticky: 0o1000}

// permissions returns the mode as chmod spells it.
func (f File) permissions() uint32 {
	bits := uint32(f.Mode & 0o7777)
	for flag, bit := range specialBits {
		if f.Mode&flag != 0 {
			bits |= bit
		}
	}
	switch {
	case f.Kind == Symlink:
		return 0o777
	case bits != 0:
		return bits
	case f.Kind == Dir:
		return 0o755
	}
	return 0o644
}

// A member is a File on its way into an archive.
type member struct {
	File
	// size is the length of the content, and 0 for a link or a directory.
	size int64
}

// newMembers measures the files and sorts them by path.
func newMembers(files []File) ([]member, error) {
	members := make([]member, len(files))
	for i, file := range files {
		members[i].File = file
		if !file.HasContent() {
			continue
		}
		members[i].size = int64(len(file.Content))
		if file.Source == "" {
			continue
		}
		// A link here could lead out of a build's output to a file of the host.
		info, err := os.Lstat(file.Source)
		if err != nil {
			return nil, fmt.Errorf("content of %s: %w", file.Path, err)
		}
		if !info.Mode().IsRegular() {
			return nil, fmt.Errorf("content of %s: %s is not a regular file", file.Path, file.Source)
		}
		members[i].size = info.Size()
	}
	return sortedByPath(members), nil
}

// sortedByPath sorts the members and keeps the first of each path.
func sortedByPath(members []member) []member {
	slices.SortStableFunc(members, func(a, b member) int { return strings.Compare(a.Path, b.Path) })
	return slices.CompactFunc(members, func(a, b member) bool { return a.Path == b.Path })
}

// withParents adds the directories that the members imply.
func withParents(members []member) []member {
	all := slices.Clone(members)
	added := map[string]bool{}
	for _, m := range members {
		for _, parent := range parents(m.Path) {
			if !added[parent] {
				added[parent] = true
				all = append(all, member{File: File{Path: parent, Kind: Dir}})
			}
		}
	}
	return sortedByPath(all)
}

func parents(name string) (dirs []string) {
	for dir := path.Dir(name); dir != "/" && dir != "."; dir = path.Dir(dir) {
		dirs = append(dirs, dir)
	}
	return dirs
}

func contentSize(members []member) (total int64) {
	for _, m := range members {
		total += m.size
	}
	return total
}

// copyTo writes the content and returns its digest in hex.
func (m member) copyTo(out io.Writer, digest hash.Hash) (string, error) {
	content, err := m.Open()
	if err != nil {
		return "", err
	}
	defer content.Close()
	size, err := io.Copy(io.MultiWriter(out, digest), content)
	if err != nil {
		return "", fmt.Errorf("%s: %w", m.Path, err)
	}
	if size != m.size {
		return "", fmt.Errorf("%s changed while it was being packed", m.Source)
	}
	return hex.EncodeToString(digest.Sum(nil)), nil
}
