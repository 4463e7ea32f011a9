package repo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/pkgfmt"
	"gdrstack/pipeline/internal/pkgfmt/pkgfile"
	"gdrstack/pipeline/internal/repo/index"
)

// An origin is a file to read: in a repository or, without one, on this machine.
type origin struct {
	repo *Repo
	name string
	// signature, if set, makes the file read as its signed copy.
	signature *pkgfile.Signature
}

func (o origin) String() string {
	if o.repo == nil {
		return o.name
	}
	return o.repo.String() + "/" + o.name
}

func (o origin) use(ctx context.Context, read func(io.Reader) error) error {
	var file io.ReadCloser
	var err error
	if o.repo == nil {
		file, err = os.Open(o.name)
	} else {
		file, err = o.repo.open(ctx, o.name)
	}
	if err != nil {
		return err
	}
	defer file.Close()
	var content io.Reader = file
	if o.signature != nil {
		if content, err = o.signature.Apply(file); err != nil {
			return err
		}
	}
	return read(content)
}

// An offer is a package that is to be listed.
type offer struct {
	distro string
	from   origin
	// sha256 and content, where known, save reading a package that is there already.
	sha256, content string
	generated       bool
}

// An arrival is a package whose file has yet to be written.
type arrival struct {
	from origin
	// input is the hash of the file as it was offered.
	input string
	pkg   *pkgfile.Package
	entry index.Entry
}

// digestKey finds a record by any of its digests.
type digestKey struct{ distro, digest string }

func (r *record) contentKey() digestKey { return digestKey{r.Distro, r.content()} }

// admit lists the packages in the draft, and returns their records.
func (d *draft) admit(ctx context.Context, offers []offer) (map[*record]bool, error) {
	known := map[digestKey]*record{}
	families := d.next.families()
	for _, r := range d.next.Packages {
		known[digestKey{r.Distro, r.Input}] = r
		// Starting over must give what a fresh repository would, signatures included.
		if d.mode != startOver {
			known[r.contentKey()] = r
		}
		if d.mode != startOver || r.Input == "" {
			known[digestKey{r.Distro, r.SHA256}] = r
		}
	}

	records, arrivals, invalid := make([]*record, len(offers)), make([]*arrival, len(offers)), make([]error, len(offers))
	err := inParallel(ctx, len(offers), func(ctx context.Context, i int) (err error) {
		records[i], arrivals[i], err = d.examine(ctx, offers[i], known)
		if diag.IsInput(err) {
			invalid[i], err = err, nil
		}
		return err
	})
	if err != nil {
		return nil, err
	}

	admitted := map[*record]bool{}
	for _, r := range records {
		admitted[r] = true
	}
	for i, o := range offers {
		if arrivals[i] != nil {
			records[i], invalid[i] = d.enter(o, arrivals[i], families, admitted)
		}
		if r := records[i]; r != nil {
			admitted[r] = true
			d.setListed(r, true)
			for _, arch := range d.opt.Arches {
				d.arches.add(r.area(), r.area().spell(arch))
			}
		}
	}
	delete(admitted, nil)
	return admitted, errors.Join(invalid...)
}

// examine returns the record that already serves an offer, or else the package, read and signed.
func (d *draft) examine(ctx context.Context, o offer, known map[digestKey]*record) (*record, *arrival, error) {
	find := func(digests ...string) (*record, error) {
		for _, digest := range digests {
			if r := known[digestKey{o.distro, digest}]; r != nil && digest != "" {
				if serves, err := d.inService(ctx, r); err != nil || !serves {
					return nil, err
				}
				return r, nil
			}
		}
		return nil, nil
	}
	if r, err := find(o.sha256, o.content); r != nil || err != nil {
		return r, nil, err
	}
	pkg, err := d.readPackage(ctx, o.from, o.sha256)
	if err != nil {
		return nil, nil, err
	}
	if r, err := find(pkg.SHA256, pkg.Content); r != nil || err != nil {
		return r, nil, err
	}
	a := &arrival{from: o.from, input: pkg.SHA256, pkg: pkg}
	if pkg.RPM == nil || pkg.RPM.Signer == d.key.Fingerprint() {
		return nil, a, nil
	}
	// A listed rpm whose file was lost comes back as it was, if it can.
	if r := known[digestKey{o.distro, pkg.SHA256}]; r != nil && r.SHA256 == pkg.SHA256 && r.Signer == pkg.RPM.Signer && d.keys.Find(r.Signer) != nil {
		return nil, a, nil
	}
	return nil, a, d.signCopy(ctx, a)
}

// inService reports whether nodes can install a record's package as things stand.
func (d *draft) inService(ctx context.Context, r *record) (bool, error) {
	// A write that started over may have been stopped halfway through replacing files.
	if !r.listed() || d.mode == startOver && d.interrupted || r.Format == pkgfmt.RPM && d.keys.Find(r.Signer) == nil {
		return false, nil
	}
	for _, name := range d.base.paths(r) {
		if has, err := d.repo.has(ctx, name, r.Size); !has {
			return false, err
		}
	}
	return true, nil
}

func (d *draft) readPackage(ctx context.Context, from origin, wantSHA256 string) (pkg *pkgfile.Package, err error) {
	err = from.use(ctx, func(file io.Reader) error {
		pkg, err = pkgfile.Read(file, d.keys)
		return err
	})
	var invalid *pkgfile.InvalidError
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
func (d *draft) signCopy(ctx context.Context, a *arrival) error {
	at := time.Unix(min(a.pkg.RPM.BuildTime, d.opt.Time.Unix()), 0)
	err := a.from.use(ctx, func(file io.Reader) error {
		signature, err := pkgfile.SignRPM(file, d.key, at)
		a.from.signature = &signature
		return err
	})
	if err != nil {
		return fmt.Errorf("signing %s: %w", a.from, err)
	}
	signed, err := d.readPackage(ctx, a.from, "")
	if err != nil {
		return err
	}
	if signed.Content != a.pkg.Content || signed.RPM.Signer != d.key.Fingerprint() {
		return errChanged(a.from)
	}
	a.pkg = signed
	return nil
}

// enter gives an arrival its record.
func (d *draft) enter(o offer, a *arrival, families map[family][]*record, admitted map[*record]bool) (*record, error) {
	pkg, where := a.pkg, area{a.pkg.Format, o.distro}
	fresh := record{Generated: o.generated, Package: Package{Distro: o.distro, Format: pkg.Format, Name: pkg.Name,
		Version: pkg.Version, Arch: pkg.Arch, File: where.fileFor(pkg, ""), Size: pkg.Size, SHA256: pkg.SHA256}}
	if pkg.RPM != nil {
		fresh.Unsigned, fresh.Signer = pkg.Content, pkg.RPM.Signer
	}
	if a.input != pkg.SHA256 {
		fresh.Input = a.input
	}

	r := sameVersion(families[fresh.family()], fresh.Package)
	switch {
	case r == nil:
		r = &record{}
		d.next.Packages = append(d.next.Packages, r)
		families[fresh.family()] = append(families[fresh.family()], r)
	case r.content() != fresh.content() && admitted[r]:
		return nil, diag.At(diag.Pos{File: o.from.String()}, "%s is given twice, with other bytes", fresh.Package).
			WithFix("leave one out, or raise its release")
	case admitted[r]:
		return r, nil
	case d.mode == startOver:
	case r.content() != fresh.content():
		return nil, d.errOtherBytes(o.from.String(), r)
	case r.SHA256 == fresh.SHA256:
		fresh.File = r.File
	default: // Caches and older indexes know the usual name by other bytes.
		fresh.File = where.fileFor(pkg, pkg.SHA256[:12])
	}
	fresh.Toggles = r.Toggles
	*r = fresh
	a.entry, a.pkg = entryOf(pkg, r.File), nil
	d.arrivals[r] = a
	return r, nil
}

func (d *draft) errOtherBytes(offered string, r *record) error {
	return diag.At(diag.Pos{File: offered}, "%s was already published in %s with other bytes", r.Package, d.repo).
		WithFix("raise the package's version or release: nodes that have the first would never get the second")
}

// sameVersion finds the record that a package manager would take for pkg.
func sameVersion(records []*record, pkg Package) *record {
	for _, r := range records {
		if r.family() == pkg.family() && compareVersions(pkg.Format, r.Version, pkg.Version) == 0 {
			return r
		}
	}
	return nil
}

func entryOf(pkg *pkgfile.Package, file string) index.Entry {
	if pkg.Format == pkgfmt.Deb {
		return index.DebEntry(pkg, file)
	}
	return index.RPMEntry(pkg, file)
}

// inParallel runs work for 0 to count-1, and stops at the first error.
func inParallel(ctx context.Context, count int, work func(ctx context.Context, i int) error) error {
	group, groupCtx := errgroup.WithContext(ctx)
	// Enough to keep the cores busy, and a few requests to remote storage under way.
	workers := min(count, max(4, min(runtime.GOMAXPROCS(0), 16)))
	var taken atomic.Int64
	for range workers {
		group.Go(func() error {
			for i := int(taken.Add(1)) - 1; i < count && groupCtx.Err() == nil; i = int(taken.Add(1)) - 1 {
				if err := work(groupCtx, i); err != nil {
					return err
				}
			}
			return nil
		})
	}
	err := group.Wait()
	if cause := context.Cause(ctx); cause != nil {
		return cause
	}
	return err
}
