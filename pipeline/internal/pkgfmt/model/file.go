package model

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
)

// FileKind tells what a File is.
type FileKind int

// The kinds of file.
const (
	Regular FileKind = iota
	// Config is a regular file whose local edits survive an upgrade.
	Config
	Symlink
	// Dir is a directory that the package owns, and removes when it is empty.
	Dir
)

// A File is one path in a package. It belongs to root.
type File struct {
	// Path is absolute, as installed.
	Path string
	Kind FileKind
	// Mode defaults to 0644, and to 0755 for a Dir.
	Mode fs.FileMode
	// Source is the host file that holds the content. Without it, Content does.
	Source  string
	Content []byte
	// Target is where a Symlink points.
	Target string
}

// A Visitor is called for each path in a package's payload.
type Visitor = func(file File, content io.Reader) error

// HasContent tells a Regular or Config file from a link or a directory.
func (f File) HasContent() bool { return f.Kind == Regular || f.Kind == Config }

// Size returns the length of the content, and 0 for a link or a directory.
func (f File) Size() (int64, error) {
	switch {
	case !f.HasContent():
		return 0, nil
	case f.Source == "":
		return int64(len(f.Content)), nil
	}
	// A link here could lead out of a build's output to a file of the host.
	info, err := os.Lstat(f.Source)
	if err != nil {
		return 0, fmt.Errorf("content of %s: %w", f.Path, err)
	}
	if !info.Mode().IsRegular() {
		return 0, fmt.Errorf("content of %s: %s is not a regular file", f.Path, f.Source)
	}
	return info.Size(), nil
}

// Open returns the content of a Regular or Config file.
func (f File) Open() (io.ReadCloser, error) {
	if f.Source == "" {
		return io.NopCloser(bytes.NewReader(f.Content)), nil
	}
	if _, err := f.Size(); err != nil {
		return nil, err
	}
	return os.Open(f.Source)
}

// SHA256 returns the digest, in hex, of a Regular or Config file's content.
func (f File) SHA256() (string, error) {
	content, err := f.Open()
	if err != nil {
		return "", err
	}
	defer content.Close()
	digest := sha256.New()
	if _, err := io.Copy(digest, content); err != nil {
		return "", fmt.Errorf("%s: %w", f.Path, err)
	}
	return hex.EncodeToString(digest.Sum(nil)), nil
}

// Parents returns the directories above the file, innermost first and without /.
func (f File) Parents() (dirs []string) {
	for dir := path.Dir(f.Path); dir != "/" && dir != "."; dir = path.Dir(dir) {
		dirs = append(dirs, dir)
	}
	return dirs
}

var specialBits = map[fs.FileMode]uint32{fs.ModeSetuid: 0o4000, fs.ModeSetgid: 0o2000, fs.ModeSticky: 0o1000}

// Permissions returns the mode as chmod spells it.
func (f File) Permissions() uint32 {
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

// FileMode turns permissions as chmod spells them into a File's Mode.
func FileMode(bits uint32) fs.FileMode {
	mode := fs.FileMode(bits).Perm()
	for flag, bit := range specialBits {
		if bits&bit != 0 {
			mode |= flag
		}
	}
	return mode
}
