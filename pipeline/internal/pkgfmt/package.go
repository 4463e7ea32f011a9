// Package pkgfmt writes deb and rpm packages from one description.
//
// nfpm writes each package's metadata. The payload is streamed in here,
// because nfpm compresses on one core and holds a payload in memory, always
// for a deb and while signing for an rpm.
package pkgfmt

import "io/fs"

// Format is a kind of package file.
type Format string

// The package formats.
const (
	Deb Format = "deb"
	RPM Format = "rpm"
	// Tar is one archive of several packages' files; see WriteTar.
	Tar Format = "tar"
)

// ArchAll marks a package that holds no machine code.
const ArchAll = "all"

// A Package is everything that goes into one package file.
type Package struct {
	Name    string
	Version string
	// Release holds the counter and the distro, such as 1.debian12.
	Release string
	// Arch is amd64, arm64 or ArchAll.
	Arch        string
	Summary     string
	Description string
	License     string
	Homepage    string
	Maintainer  string

	Files []File

	Depends    []Relation
	Recommends []Relation
	Provides   []Relation
	Conflicts  []Relation
	// Replaces lets a deb overwrite another's files. It is left out of an
	// rpm, where it would mean Obsoletes.
	Replaces []Relation

	Scripts Scripts
}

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

// A Relation names another package, or in an rpm any capability.
type Relation struct {
	Name string
	// Op is one of =, >=, <=, > and <, or empty with no Version.
	Op      string
	Version string
	// Or lists alternatives that serve as well.
	Or []Relation
}

// Scripts are whole maintainer scripts, written for the package's format.
type Scripts struct {
	PreInstall  string
	PostInstall string
	PreRemove   string
	PostRemove  string
	// PostTransaction exists in rpm only.
	PostTransaction string
}
