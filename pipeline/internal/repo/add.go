package repo

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/pkgfmt"
	"gdrstack/pipeline/internal/repo/index"
)

// Add adds all of the packages or none, creating the repository if need be. A
// name and version that was ever there is refused if its content differs.
func (r *Repo) Add(ctx context.Context, packages []Input, opt Options) (Change, error) {
	candidates, err := candidatesOf(packages)
	if err != nil {
		return Change{}, err
	}
	return r.update(ctx, "add", mayCreate, opt, func(ctx context.Context, tx *transaction) error {
		_, err := tx.add(ctx, candidates)
		return err
	})
}

const buildAction = "build"

// Replace makes dir hold exactly these packages, whatever it held and whoever
// signed it. It keeps no history, so it suits build output and nothing published.
func Replace(ctx context.Context, dir string, packages []Input, opt Options) (Change, error) {
	candidates, err := candidatesOf(packages)
	if err != nil {
		return Change{}, err
	}
	return InDir(dir).update(ctx, buildAction, replaceAll, opt, func(ctx context.Context, tx *transaction) error {
		added, err := tx.add(ctx, candidates)
		if err != nil {
			return err
		}
		tx.next.Packages = nil
		for record := range added {
			record.Toggles = []int{1}
			tx.next.Packages = append(tx.next.Packages, record)
		}
		return tx.recordExtras(ctx, opt.Extras)
	})
}

// recordExtras notes files that are in place, so that one which is cut or lost later is not passed on.
func (tx *transaction) recordExtras(ctx context.Context, names []string) error {
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	files := make([]index.Blob, len(names))
	err := inParallel(ctx, len(names), func(ctx context.Context, i int) (err error) {
		// A build of some jobs does not write the others' files again. A lost one keeps its record, and is missed.
		if files[i], err = tx.repo.hashFile(ctx, names[i]); errors.Is(err, fs.ErrNotExist) {
			files[i], err = tx.base.Extras[names[i]], nil
		}
		return err
	})
	tx.next.Extras = map[string]index.Blob{}
	for _, file := range files {
		tx.next.Extras[file.Path] = file
	}
	delete(tx.next.Extras, "")
	return err
}

func candidatesOf(packages []Input) ([]candidate, error) {
	var problems diag.List
	candidates := make([]candidate, len(packages))
	for i, input := range packages {
		if !wordPattern.MatchString(input.Distro) {
			problems.Add(diag.Pos{}, "%q cannot name a distro", input.Distro).WithFix("%s, such as debian12", wordRule)
		}
		if info, err := os.Stat(input.Path); err != nil {
			problems.Add(diag.Pos{File: input.Path}, "cannot read the package: %v", errors.Unwrap(err))
		} else if !info.Mode().IsRegular() {
			problems.Add(diag.Pos{File: input.Path}, "not a package file").WithFix("name the .deb and .rpm files themselves")
		}
		candidates[i] = candidate{distro: input.Distro, sha256: input.SHA256, from: fileRef{name: input.Path}}
	}
	return candidates, problems.Err()
}

// A candidate is a package file that a write is asked to list.
type candidate struct {
	distro string
	from   fileRef
	// sha256 and content are optional digests. With them, a package that the repository has is not read.
	sha256, content string
	generated       bool
}

// digestKey finds a record by any of its digests.
type digestKey struct{ distro, digest string }

func (r *record) contentKey() digestKey { return digestKey{r.Distro, r.content()} }

// add lists the packages in the next catalog, and returns their records.
func (tx *transaction) add(ctx context.Context, candidates []candidate) (map[*record]bool, error) {
	known := map[digestKey]*record{}
	byID := tx.next.byID()
	for _, r := range tx.next.Packages {
		known[digestKey{r.Distro, r.Input}] = r
		// Replace must write what a new repository would hold, so it cannot keep a copy with another signature.
		if tx.mode != replaceAll {
			known[r.contentKey()] = r
		}
		if tx.mode != replaceAll || r.Input == "" {
			known[digestKey{r.Distro, r.SHA256}] = r
		}
	}

	records := make([]*record, len(candidates))
	newPackages := make([]*newPackage, len(candidates))
	invalid := make([]error, len(candidates))
	err := inParallel(ctx, len(candidates), func(ctx context.Context, i int) (err error) {
		records[i], newPackages[i], err = tx.findOrRead(ctx, candidates[i], known)
		if diag.IsInput(err) {
			invalid[i], err = err, nil
		}
		return err
	})
	if err != nil {
		return nil, err
	}

	added, recorded := map[*record]bool{}, len(tx.next.Packages)
	for _, r := range records {
		added[r] = true
	}
	for i, c := range candidates {
		if newPackages[i] != nil {
			records[i], invalid[i] = tx.recordNew(c, newPackages[i], byID, added)
		}
		if r := records[i]; r != nil {
			added[r] = true
			tx.setListed(r, true)
			for _, arch := range tx.opt.Arches {
				tx.arches.add(r.area(), r.area().archName(arch))
			}
		}
	}
	delete(added, nil)
	return added, errors.Join(append(invalid, tx.refuseOverwrites(ctx, tx.next.Packages[recorded:]))...)
}

func recordOf(distro string, pkg *pkgfmt.Info) record {
	r := record{Package: Package{Distro: distro, Format: pkg.Format, Name: pkg.Name, Version: pkg.Version, Arch: pkg.Arch,
		File: area{pkg.Format, distro}.fileFor(pkg, ""), Size: pkg.Size, SHA256: pkg.SHA256}}
	if pkg.RPM != nil {
		r.Unsigned, r.Signer = pkg.Content, pkg.RPM.Signer
	}
	stamp := pkg.Stamp()
	r.Reason, r.Inputs = stamp.Reason, stamp.Inputs
	return r
}

// recordNew gives a new package its record, or refuses it if its name and version already mean other bytes.
func (tx *transaction) recordNew(c candidate, incoming *newPackage, byID map[packageID][]*record,
	added map[*record]bool) (*record, error) {
	pkg, where := incoming.pkg, area{incoming.pkg.Format, c.distro}
	fresh := recordOf(c.distro, pkg)
	fresh.Generated = c.generated
	if incoming.input != pkg.SHA256 {
		fresh.Input = incoming.input
	}

	r := findVersion(byID[fresh.packageID()], fresh.Package)
	switch {
	case r == nil:
		r = &record{}
		tx.next.Packages = append(tx.next.Packages, r)
		byID[fresh.packageID()] = append(byID[fresh.packageID()], r)
	case r.content() != fresh.content() && added[r]:
		return nil, diag.At(diag.Pos{File: c.from.String()}, "%s is given twice, with other bytes", fresh.Package).
			WithFix("leave one out, or raise its release")
	case added[r]:
		return r, nil
	case tx.mode == replaceAll:
	case r.content() != fresh.content():
		return nil, tx.errOtherBytes(c.from.String(), r)
	case r.SHA256 == fresh.SHA256:
		fresh.File = r.File
	default: // The rpm has a new signature. It gets a new path, since caches and older indexes know the old one.
		fresh.File = where.fileFor(pkg, pkg.SHA256[:12])
	}
	fresh.Toggles = r.Toggles
	*r = fresh
	incoming.entry, incoming.pkg = entryOf(pkg, r.File), nil
	tx.newPackages[r] = incoming
	return r, nil
}

func (tx *transaction) errOtherBytes(offered string, r *record) error {
	fix := "raise the package's version or release: nodes that have the first would never get the second"
	if tx.action == publishAction || strings.HasSuffix(r.Version, "."+r.Distro) {
		fix = "nodes that have the first would never get the second; " + tx.afterFix()
	}
	return diag.At(diag.Pos{File: offered}, "%s was already published in %s with other bytes", r.Package, tx.repo).WithFix("%s", fix)
}

// findVersion returns the record that a package manager would see as the same name and version as pkg.
func findVersion(records []*record, pkg Package) *record {
	for _, r := range records {
		if r.packageID() == pkg.packageID() && pkgfmt.CompareVersions(pkg.Format, r.Version, pkg.Version) == 0 {
			return r
		}
	}
	return nil
}

func entryOf(pkg *pkgfmt.Info, file string) index.Entry {
	if pkg.Format == pkgfmt.Deb {
		return index.DebEntry(pkg, file)
	}
	return index.RPMEntry(pkg, file)
}
