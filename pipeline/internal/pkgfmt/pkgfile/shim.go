// Package pkgfile has the old names of what is now in pkgfmt, pkgfmt/deb and pkgfmt/rpm.
package pkgfile

import (
	"io"
	"time"

	"gdrstack/pipeline/internal/pkgfmt"
	"gdrstack/pipeline/internal/pkgfmt/deb"
	"gdrstack/pipeline/internal/pkgfmt/rpm"
	"gdrstack/pipeline/internal/pkgfmt/sign"
)

// SHIM: use the names on the right.
type (
	InvalidError = pkgfmt.InvalidError
	Paragraph    = deb.Paragraph
	Field        = deb.Field
	File         = rpm.File
	Signature    = rpm.Signature
)

// SHIM: use rpm.SourceArch.
const SourceArch = rpm.SourceArch

// SHIM: use deb.ParseParagraph.
var ParseParagraph = deb.ParseParagraph

// SHIM: use pkgfmt.Relation.
type Relation struct {
	Name, Op, Version string
	Early             bool
}

// SHIM: use rpm.Info.
type RPM struct {
	*rpm.Info
	Provides, Requires, Conflicts, Obsoletes, Suggests, Enhances, Recommends, Supplements []Relation
}

// SHIM: use pkgfmt.Info.
type Package struct {
	*pkgfmt.Info
	RPM *RPM
}

// SHIM: use pkgfmt.Info.Needs.
func (p *Package) Needs() []Relation { return flat(p.Info.Needs()) }

// SHIM: use pkgfmt.Read.
func Read(file io.Reader, trusted sign.Keyring) (*Package, error) {
	info, err := pkgfmt.Read(file, trusted)
	if err != nil {
		return nil, err
	}
	pkg := &Package{Info: info}
	if r := info.RPM; r != nil {
		pkg.RPM = &RPM{r, flat(r.Provides), flat(r.Requires), flat(r.Conflicts), flat(r.Obsoletes),
			flat(r.Suggests), flat(r.Enhances), flat(r.Recommends), flat(r.Supplements)}
	}
	return pkg, nil
}

func flat(relations []pkgfmt.Relation) (list []Relation) {
	for _, r := range relations {
		list = append(list, Relation{r.Name, r.Op, r.Version, r.Early})
	}
	return list
}

// SHIM: use rpm.Sign.
func SignRPM(file io.Reader, key *sign.Key, at time.Time) (Signature, error) {
	return rpm.Sign(file, func(data io.Reader) ([]byte, error) { return key.Detached(data, at) })
}
