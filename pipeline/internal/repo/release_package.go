package repo

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"gdrstack/pipeline/internal/base/digest"
	"gdrstack/pipeline/internal/pkgfmt"
)

// releaseSeries numbers the release packages.
type releaseSeries struct {
	Version int `json:"version"`
	// Inputs is a digest of the keys and the URL that this version installs.
	Inputs string `json:"inputs"`
}

func (c *catalog) releaseName() string {
	return strings.ToLower(strings.ReplaceAll(c.Name, "_", "-")) + "-release"
}

// EnableRelease gives each distro a package that installs the keys and the source
// entry. From then on, every write that changes the keys or the URL renews it.
func (r *Repo) EnableRelease(ctx context.Context, opt Options) (Change, error) {
	return r.update(ctx, "release", mustExist, opt, func(_ context.Context, tx *transaction) error {
		if tx.next.Release == nil {
			tx.next.Release = &releaseSeries{}
		}
		return nil
	})
}

// renewReleasePackages adds the release packages that are missing or out of date. It writes their files in scratch.
func (tx *transaction) renewReleasePackages(ctx context.Context, scratch string) error {
	address := tx.repo.url(tx.next)
	settings := tx.next.Keys + address
	for _, a := range tx.next.hotfixAreas() {
		settings += " " + a.distro
	}
	if inputs := digest.Bytes([]byte(settings)); inputs != tx.next.Release.Inputs {
		tx.next.Release = &releaseSeries{tx.next.Release.Version + 1, inputs}
		for _, r := range tx.next.where(func(r *record) bool { return r.Generated }) {
			tx.setListed(r, false)
		}
	}
	current := tx.next.where(func(r *record) bool { return r.Generated && r.listed() })
	var candidates []candidate
	for _, a := range tx.next.areas() {
		if slices.ContainsFunc(current, func(r *record) bool { return r.area() == a }) {
			continue
		}
		into, err := os.MkdirTemp(scratch, "")
		if err != nil {
			return err
		}
		written, err := pkgfmt.Write(tx.releasePackage(a, address), pkgfmt.Options{Format: a.format, Time: tx.opt.Time}, into)
		if err != nil {
			return fmt.Errorf("making the release package: %w", err)
		}
		candidates = append(candidates, candidate{distro: a.distro, from: fileRef{name: written.Path}, generated: true})
	}
	_, err := tx.add(ctx, candidates)
	return err
}

// releasePackage does not mark its files as configuration, so that a local edit cannot keep a node from
// getting a new key.
func (tx *transaction) releasePackage(a area, address string) pkgfmt.Package {
	name := tx.next.Name + "-" + a.distro
	keyPath, keys := "/etc/pki/rpm-gpg/RPM-GPG-KEY-"+name, tx.keys.Blocks()
	keyReference := "file://" + keyPath
	if a.format == pkgfmt.Deb {
		keyPath, keys = tx.next.aptKeyPath(a), tx.keys.OneBlock()
		keyReference = " " + keyPath
	}
	entry := append([]byte("# An upgrade of "+tx.next.releaseName()+" replaces this file.\n"),
		tx.next.sourceEntry(a, address, keyReference)...)
	return pkgfmt.Package{
		Name:        tx.next.releaseName(),
		Version:     strconv.Itoa(tx.next.Release.Version),
		Release:     "1." + strings.NewReplacer("-", ".", "_", ".").Replace(a.distro),
		Arch:        pkgfmt.ArchAll,
		Summary:     "Keys and source entry of the " + tx.next.Name + " repository",
		Description: "Keep this package up to date: it brings a new signing key before the repository uses it.",
		License:     "CC0-1.0",
		Maintainer:  tx.key.Name(),
		Files: []pkgfmt.File{
			{Path: keyPath, Mode: 0o644, Content: keys},
			{Path: tx.next.nodePath(a), Mode: 0o644, Content: entry},
		},
	}
}
