package repo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"gdrstack/pipeline/internal/pkgfmt"
	"gdrstack/pipeline/internal/pkgfmt/rpm"
	"gdrstack/pipeline/internal/pkgfmt/sign"
	"gdrstack/pipeline/internal/repo/index"
)

const (
	keyFix     = "run any write, such as `gdrstack repo release`, with a key that is valid now; `gpg --quick-set-expire` extends one"
	packageFix = "unlist those packages with `gdrstack repo remove`, or add what they require"
)

// refused records what clients would refuse in files that are intact. No write can mend a snapshot, so
// there it is a warning, unless the snapshot itself is what is checked.
func (c *checker) refused(name string, err error, fix string) {
	if err != nil && c.inSnapshot {
		c.warn(name, err.Error())
	} else if !c.ok(name, err) {
		c.found.mutex.Lock()
		defer c.found.mutex.Unlock()
		if c.found.Fix == damageFix {
			c.found.Fix = fix
		}
	}
}

// checkKeys looks at the keys that signed the indexes and the listed rpms.
func (c *checker) checkKeys() {
	now := time.Now()
	for _, key := range c.keys {
		if key.Fingerprint() != c.Signer && len(c.signedBy(key.Fingerprint())) == 0 {
			continue
		}
		switch warning, err := key.ExpiryWarning(now), key.Usable(now); {
		case err != nil && warning != "":
			c.refused(sign.PublicFile, errors.New(warning), keyFix)
		case err != nil:
			c.refused(sign.PublicFile, err, keyFix)
		case warning != "" && !c.inSnapshot:
			c.warn(sign.PublicFile, warning)
		}
	}
}

// checkDates looks at the dates of a top file and of its signature.
func (c *checker) checkDates(name string, text, signature []byte) {
	switch date := index.Date(text); {
	case c.anyDate:
	case isAhead(date):
		c.refused(name, errAhead(date), resetFix)
	default:
		c.refused(name, c.keys.Find(c.Signer).CheckDate(sign.SignedAt(signature), time.Now()), keyFix)
	}
}

// checkInstallable finds the faults that a write would refuse to bring in.
func (c *checker) checkInstallable(ctx context.Context) error {
	for _, s := range c.Suites {
		known, err := c.entries(ctx, s.area())
		if err != nil {
			return err
		}
		for _, arch := range s.Arches {
			records := c.packagesIn(s.area(), arch)
			entries := make([]index.Entry, len(records))
			for i, r := range records {
				entries[i] = known[r.File]
			}
			// A damaged index is reported as that.
			if !slices.ContainsFunc(entries, func(entry index.Entry) bool { return entry == nil }) {
				c.checkPool(s.area(), arch, newPool(records, entries))
			}
		}
	}
	c.entryCache = nil
	return nil
}

func (c *checker) checkPool(a area, arch string, p *pool) {
	name := func(u *unit) string { return a.root(arch) + "/" + u.File }
	found := newFaults()
	for _, u := range p.units {
		if p.findUnreadable(u, found); found.unreadable[u.Package] != "" {
			c.refused(name(u), errors.New(found.unreadable[u.Package]), packageFix)
		}
	}
	if arch == rpm.SourceArch {
		return
	}
	own := ownNames(a, c.catalog)
	p.isOurs = own.has
	unresolved := p.unresolved(p.units)
	for u, cause := range unresolved {
		// A build's own repository may be a shard's, or that of a few jobs.
		if c.Revisions[0].Action == buildAction && len(c.Revisions) == 1 {
			c.warn(name(u), cause)
		} else {
			c.refused(name(u), errors.New(cause), packageFix)
		}
	}
	if newest := p.newest(); len(newest.units) < len(p.units) {
		harm := ", so apt installs it only when told the older versions"
		if a.format == pkgfmt.RPM {
			harm = ", so dnf upgrade fails on a node that has it"
		}
		for u, cause := range newest.shadowed(newest.units) {
			if versions := p.byName[u.key()]; unresolved[versions[len(versions)-1]] == "" {
				c.warn(name(u), cause+harm)
			}
		}
	}
	for u, cause := range own.doubts(p, p.units) {
		if unresolved[u] == "" {
			c.warn(name(u), cause+", so nodes need that from another source")
		}
	}
}

// unpacks reads a listed deb as dpkg would, unless that has been done. It reports whether the file is the one wanted.
func (c *checker) unpacks(ctx context.Context, want index.Blob) (intact bool) {
	if _, done := c.found.unpacked.LoadOrStore(want.SHA256, true); done {
		return false
	}
	var pkg *pkgfmt.Info
	err := fileRef{repo: c.repo, name: want.Path}.use(ctx, func(file io.Reader) (err error) {
		pkg, err = pkgfmt.Examine(file, nil)
		return err
	})
	if intact = err == nil && mismatch(index.Blob{Size: pkg.Size, SHA256: pkg.SHA256}, want) == nil; intact && pkg.Damage != nil {
		c.refused(want.Path, fmt.Errorf("cannot be unpacked: %w", pkg.Damage), packageFix)
	}
	return intact
}
