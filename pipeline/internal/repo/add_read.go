package repo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/pkgfmt"
	"gdrstack/pipeline/internal/pkgfmt/rpm"
	"gdrstack/pipeline/internal/pkgfmt/sign"
	"gdrstack/pipeline/internal/repo/index"
)

// A newPackage has been read and signed, and its file has yet to be written.
type newPackage struct {
	from fileRef
	// input is the hash of the file as it was given, before any signing.
	input string
	pkg   *pkgfmt.Info
	entry index.Entry
	// damage says why dpkg could not unpack it.
	damage error
}

// findOrRead returns the candidate's record if the repository already offers it. Else it reads and signs the package.
func (tx *transaction) findOrRead(ctx context.Context, c candidate, known map[digestKey]*record) (*record, *newPackage, error) {
	find := func(digests ...string) (*record, error) {
		for _, digest := range digests {
			if r := known[digestKey{c.distro, digest}]; r != nil && digest != "" {
				if ok, err := tx.installable(ctx, r); err != nil || !ok {
					return nil, err
				}
				return r, nil
			}
		}
		return nil, nil
	}
	if r, err := find(c.sha256, c.content); r != nil || err != nil {
		return r, nil, err
	}
	read := pkgfmt.Examine
	if tx.mode == replaceAll { // A build has just packed it.
		read = pkgfmt.Read
	}
	pkg, err := tx.readWith(ctx, read, c.from, c.sha256)
	if err != nil {
		return nil, nil, err
	}
	if r, err := find(pkg.SHA256, pkg.Content); r != nil || err != nil {
		return r, nil, err
	}
	incoming := &newPackage{from: c.from, input: pkg.SHA256, pkg: pkg, damage: pkg.Damage}
	if pkg.RPM == nil || pkg.RPM.Signer == tx.key.Fingerprint() {
		return nil, incoming, nil
	}
	// A lost file that is added again keeps its signature, if that key is still trusted.
	if r := known[digestKey{c.distro, pkg.SHA256}]; r != nil && r.SHA256 == pkg.SHA256 && r.Signer == pkg.RPM.Signer &&
		tx.keys.Find(r.Signer) != nil {
		return nil, incoming, nil
	}
	return nil, incoming, tx.signCopy(ctx, incoming)
}

// installable reports whether nodes can install a record's package as things stand.
func (tx *transaction) installable(ctx context.Context, r *record) (bool, error) {
	// An interrupted Replace may have left a file of the right size with other content.
	if !r.listed() || tx.mode == replaceAll && tx.interrupted || r.Format == pkgfmt.RPM && tx.keys.Find(r.Signer) == nil {
		return false, nil
	}
	for _, name := range tx.base.paths(r) {
		if has, err := tx.repo.has(ctx, name, r.Size); !has {
			return false, err
		}
	}
	return true, nil
}

func (tx *transaction) readPackage(ctx context.Context, from fileRef, wantSHA256 string) (*pkgfmt.Info, error) {
	return tx.readWith(ctx, pkgfmt.Read, from, wantSHA256)
}

func (tx *transaction) readWith(ctx context.Context, read func(io.Reader, sign.Keyring) (*pkgfmt.Info, error), from fileRef,
	wantSHA256 string) (pkg *pkgfmt.Info, err error) {
	err = from.use(ctx, func(file io.Reader) error {
		pkg, err = read(file, tx.keys)
		return err
	})
	var invalid *pkgfmt.InvalidError
	switch {
	case errors.As(err, &invalid) && from.repo == nil:
		return nil, diag.At(diag.Pos{File: from.name}, "%v", err).WithFix("build or download the package again")
	case err != nil:
		return nil, fmt.Errorf("%s: %w", from, err)
	case wantSHA256 != "" && pkg.SHA256 != wantSHA256:
		return nil, fmt.Errorf("%s: has sha256 %s instead of %s", from, pkg.SHA256, wantSHA256)
	}
	return pkg, nil
}

// signCopy dates the signature by the package, so that it is the same whenever it is made.
func (tx *transaction) signCopy(ctx context.Context, incoming *newPackage) error {
	at := time.Unix(min(incoming.pkg.RPM.BuildTime, tx.opt.Time.Unix()), 0)
	err := incoming.from.use(ctx, func(file io.Reader) error {
		signature, err := rpm.Sign(file, func(data io.Reader) ([]byte, error) { return tx.key.Detached(data, at) })
		incoming.from.signature = &signature
		return err
	})
	if err != nil {
		return fmt.Errorf("signing %s: %w", incoming.from, err)
	}
	signed, err := tx.readPackage(ctx, incoming.from, "")
	if err != nil {
		return err
	}
	if signed.Content != incoming.pkg.Content || signed.RPM.Signer != tx.key.Fingerprint() {
		return errChanged(incoming.from)
	}
	incoming.pkg = signed
	return nil
}
