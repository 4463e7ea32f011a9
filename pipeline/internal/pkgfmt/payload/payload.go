// Package payload measures, archives and compresses the files of a package. It
// streams them, and all its writers share one memory budget.
package payload

import (
	"archive/tar"
	"crypto/md5"
	"encoding/hex"
	"fmt"
	"hash"
	"io"
	"slices"
	"strings"
	"time"

	"gdrstack/pipeline/internal/pkgfmt/model"
)

// A Member is a file of an archive.
type Member struct {
	model.File
	// Size is the length of the content when it was measured.
	Size int64
}

// Members measures the files and sorts them by path.
func Members(files []model.File) ([]Member, error) {
	members := make([]Member, len(files))
	for i, file := range files {
		size, err := file.Size()
		if err != nil {
			return nil, err
		}
		members[i] = Member{file, size}
	}
	return sortedByPath(members), nil
}

// sortedByPath sorts the members and keeps the first of each path.
func sortedByPath(members []Member) []Member {
	slices.SortStableFunc(members, func(a, b Member) int { return strings.Compare(a.Path, b.Path) })
	return slices.CompactFunc(members, func(a, b Member) bool { return a.Path == b.Path })
}

// WithParents adds the directories that the members imply.
func WithParents(members []Member) []Member {
	all := slices.Clone(members)
	added := map[string]bool{}
	for _, m := range members {
		for _, parent := range m.Parents() {
			if !added[parent] {
				added[parent] = true
				all = append(all, Member{File: model.File{Path: parent, Kind: model.Dir}})
			}
		}
	}
	return sortedByPath(all)
}

// TotalSize returns the sum of the members' sizes.
func TotalSize(members []Member) (total int64) {
	for _, m := range members {
		total += m.Size
	}
	return total
}

// CopyTo writes the content and returns its digest in hex.
func (m Member) CopyTo(out io.Writer, digest hash.Hash) (string, error) {
	content, err := m.Open()
	if err != nil {
		return "", err
	}
	defer content.Close()
	size, err := io.Copy(io.MultiWriter(out, digest), content)
	if err != nil {
		return "", fmt.Errorf("%s: %w", m.Path, err)
	}
	if size != m.Size {
		return "", fmt.Errorf("%s changed while it was being packed", m.Source)
	}
	return hex.EncodeToString(digest.Sum(nil)), nil
}

// WriteTar writes the directory top and the members below it. It returns dpkg's md5sums file for them.
func WriteTar(out io.Writer, members []Member, top string, date time.Time) (md5sums []byte, err error) {
	archive := tar.NewWriter(out)
	for _, m := range slices.Concat([]Member{{File: model.File{Kind: model.Dir}}}, members) {
		header := &tar.Header{
			Typeflag: tar.TypeReg,
			Name:     top + m.Path,
			Size:     m.Size,
			Mode:     int64(m.Permissions()),
			Uname:    "root",
			Gname:    "root",
			ModTime:  date,
			Format:   tar.FormatGNU, // dpkg cannot read PAX.
		}
		switch m.Kind {
		case model.Dir:
			header.Typeflag, header.Name = tar.TypeDir, header.Name+"/"
		case model.Symlink:
			header.Typeflag, header.Linkname = tar.TypeSymlink, m.Target
		}
		if err := archive.WriteHeader(header); err != nil {
			return nil, fmt.Errorf("%s: %w", m.Path, err)
		}
		if m.HasContent() {
			sum, err := m.CopyTo(archive, md5.New())
			if err != nil {
				return nil, err
			}
			md5sums = fmt.Appendf(md5sums, "%s  %s\n", sum, m.Path[1:])
		}
	}
	return md5sums, archive.Close()
}

// UnsupportedFile returns the error for a kind of file that gdrstack never packs.
func UnsupportedFile(name string) error {
	return fmt.Errorf("%q is a hard link or a special file; unpack this package with dpkg-deb or rpm2cpio", name)
}

// A Counter counts the bytes that pass through it.
type Counter struct {
	io.Writer
	Size int64
}

func (c *Counter) Write(data []byte) (int, error) {
	n, err := c.Writer.Write(data)
	c.Size += int64(n)
	return n, err
}
