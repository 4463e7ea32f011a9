package pkgfmt

import (
	"errors"
	"fmt"
	"slices"

	"gdrstack/pipeline/internal/pkgfmt/deb"
	"gdrstack/pipeline/internal/pkgfmt/model"
)

// A Stamp says why a package was released, and what from.
type Stamp = model.Stamp

// maxStamp bounds each half of a stamp, since a repository's catalog keeps it for ever.
const maxStamp = 200

// CheckStamp refuses a stamp that is not two short lines of plain text.
func CheckStamp(stamp Stamp) error {
	if len(stamp.Reason) > maxStamp || len(stamp.Inputs) > maxStamp {
		return fmt.Errorf("the reason for a release must be at most %d bytes", maxStamp)
	}
	return errors.Join(checkText("reason", stamp.Reason, ""), checkText("digest", stamp.Inputs, ""))
}

// Stamp returns the package's stamp. It is empty if there is none that is safe to print.
func (p *Info) Stamp() Stamp {
	stamp := p.Control.Stamp()
	if p.RPM != nil {
		stamp = p.RPM.Stamp()
	}
	if CheckStamp(stamp) != nil {
		return Stamp{}
	}
	return stamp
}

// AllFiles returns the package's files with those that Write adds.
func AllFiles(pkg Package, opt Options) []File {
	if opt.Format != Deb || pkg.Stamp.Reason == "" {
		return pkg.Files
	}
	changelog := deb.Changelog(withDefaults(pkg), opt.Time)
	// The caller may have added it already.
	files := slices.DeleteFunc(slices.Clone(pkg.Files), func(file File) bool { return file.Path == changelog.Path })
	return append(files, changelog)
}
