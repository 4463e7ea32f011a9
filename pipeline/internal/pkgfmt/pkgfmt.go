// Package pkgfmt writes debs, rpms and tarballs from one description, and reads
// debs and rpms, whoever made them. The packages deb and rpm hold what belongs to
// one format; model and payload hold what they share.
package pkgfmt

import (
	"gdrstack/pipeline/internal/pkgfmt/deb"
	"gdrstack/pipeline/internal/pkgfmt/model"
	"gdrstack/pipeline/internal/pkgfmt/rpm"
)

// The description of a package. It is declared in model so that deb and rpm can import it.
type (
	Format   = model.Format
	Package  = model.Package
	File     = model.File
	FileKind = model.FileKind
	Relation = model.Relation
	Scripts  = model.Scripts
	Options  = model.Options
)

// The formats, the kinds of file, and the architecture of a package with no machine code.
const (
	Deb = model.Deb
	RPM = model.RPM
	Tar = model.Tar

	Regular = model.Regular
	Config  = model.Config
	Symlink = model.Symlink
	Dir     = model.Dir

	ArchAll = model.ArchAll
)

// Machines maps each architecture that can be built, as dpkg spells it, to the spelling of rpm and uname -m.
var Machines = model.Machines

// ArchName returns a Package's architecture as the format spells it.
func ArchName(arch string, format Format) string {
	if format == RPM {
		return rpm.ArchName(arch)
	}
	return arch
}

// ParseRelation parses one relation with its alternatives, as in "a (>= 1) | b".
func ParseRelation(text string) (Relation, error) { return model.ParseRelation(text) }

// SplitVersion takes [epoch:]version[-release] apart. A missing part is empty.
func SplitVersion(text string) (epoch, version, release string) { return model.SplitVersion(text) }

// CompareVersions returns -1, 0 or 1 as the format's package manager orders two [epoch:]version[-release] strings.
func CompareVersions(format Format, a, b string) int {
	if format == Deb {
		return deb.Compare(a, b)
	}
	return rpm.Compare(a, b)
}
