// Package model describes a package in terms that deb and rpm share. Code
// outside pkgfmt uses the same types under pkgfmt's names.
package model

import (
	"io"
	"strings"
	"time"
)

// Format is a kind of package file.
type Format string

// The package formats.
const (
	Deb Format = "deb"
	RPM Format = "rpm"
	// Tar is one archive of several packages' files.
	Tar Format = "tar"
)

// ArchAll marks a package that holds no machine code.
const ArchAll = "all"

// Machines maps each architecture that can be built, as dpkg spells it, to the spelling of rpm and uname -m.
var Machines = map[string]string{"amd64": "x86_64", "arm64": "aarch64"}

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
	Suggests   []Relation
	Provides   []Relation
	Conflicts  []Relation
	// Replaces lets a deb overwrite another's files. It is left out of an
	// rpm, where it would mean Obsoletes.
	Replaces []Relation
	// Obsoletes makes an rpm take another's place. A deb has no such relation.
	Obsoletes []Relation

	Scripts Scripts
	// Stamp, if set, becomes the package's changelog.
	Stamp Stamp
}

// Scripts are whole maintainer scripts, written for the package's format.
type Scripts struct {
	PreInstall  string
	PostInstall string
	PreRemove   string
	PostRemove  string
	// Configure exists in deb only. apt has debconf run it before dpkg changes anything, where a node has apt-utils.
	Configure string
	// PostTransaction exists in rpm only.
	PostTransaction string
}

// FullVersion returns version-release.
func (p Package) FullVersion() string { return p.Version + "-" + p.Release }

// SplitVersion takes [epoch:]version[-release] apart. A missing part is empty.
func SplitVersion(text string) (epoch, version, release string) {
	version = text
	if digits, rest, found := strings.Cut(text, ":"); found && strings.Trim(digits, "0123456789") == "" {
		epoch, version = digits, rest
	}
	if dash := strings.LastIndexByte(version, '-'); dash >= 0 {
		version, release = version[:dash], version[dash+1:]
	}
	return epoch, version, release
}

// Options say how a package is written.
type Options struct {
	Format Format
	// Compression is gzip (the default), xz or zstd.
	Compression string
	// Time dates the package and every file in it.
	Time time.Time
	// SignRPM signs an rpm. Without it, an rpm is unsigned.
	SignRPM Signer
}

// A Signer returns a binary detached OpenPGP signature, made with an RSA key, of what it reads.
type Signer = func(io.Reader) ([]byte, error)
