// Package pkgver has the old names of what is now in pkgfmt, pkgfmt/deb and pkgfmt/rpm.
package pkgver

import (
	"gdrstack/pipeline/internal/pkgfmt"
	"gdrstack/pipeline/internal/pkgfmt/deb"
	"gdrstack/pipeline/internal/pkgfmt/rpm"
)

// SHIM: use the names on the right.
var (
	Machines   = pkgfmt.Machines
	Split      = pkgfmt.SplitVersion
	CompareDeb = deb.Compare
	CompareRPM = rpm.Compare
)
