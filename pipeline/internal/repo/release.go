package repo

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"gdrstack/pipeline/internal/pkgfmt"
	"gdrstack/pipeline/internal/repo/index"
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
	return r.update(ctx, "release", mustExist, opt, func(_ context.Context, d *draft) error {
		if d.next.Release == nil {
			d.next.Release = &releaseSeries{}
		}
		return nil
	})
}

// renewReleasePackages admits those that are missing or out of date, from files in scratch.
func (d *draft) renewReleasePackages(ctx context.Context, scratch string) error {
	address := d.repo.url(d.next)
	if inputs := index.Describe("", []byte(d.next.Keys+address)).SHA256; inputs != d.next.Release.Inputs {
		d.next.Release = &releaseSeries{d.next.Release.Version + 1, inputs}
		for _, r := range d.next.where(func(r *record) bool { return r.Generated }) {
			d.setListed(r, false)
		}
	}
	current := d.next.where(func(r *record) bool { return r.Generated && r.listed() })
	var offers []offer
	for _, a := range d.next.areas() {
		if slices.ContainsFunc(current, func(r *record) bool { return r.area() == a }) {
			continue
		}
		into, err := os.MkdirTemp(scratch, "")
		if err != nil {
			return err
		}
		written, err := pkgfmt.Write(d.releasePackage(a, address), pkgfmt.Options{Format: a.format, Time: d.opt.Time}, into)
		if err != nil {
			return fmt.Errorf("making the release package: %w", err)
		}
		offers = append(offers, offer{distro: a.distro, from: origin{name: written.Path}, generated: true})
	}
	_, err := d.admit(ctx, offers)
	return err
}

// releasePackage holds plain files, not configuration: a local edit must not
// keep a node from learning of a new key.
func (d *draft) releasePackage(a area, address string) pkgfmt.Package {
	name := d.next.Name + "-" + a.distro
	keyPath, keys := "/etc/pki/rpm-gpg/RPM-GPG-KEY-"+name, d.keys.Blocks()
	keyReference := "file://" + keyPath
	if a.format == pkgfmt.Deb {
		keyPath, keys = "/usr/share/keyrings/"+name+".asc", d.keys.OneBlock()
		keyReference = " " + keyPath
	}
	entry := append([]byte("# An upgrade of "+d.next.releaseName()+" replaces this file.\n"), d.next.sourceEntry(a, address, keyReference)...)
	return pkgfmt.Package{
		Name:        d.next.releaseName(),
		Version:     strconv.Itoa(d.next.Release.Version),
		Release:     "1." + strings.NewReplacer("-", ".", "_", ".").Replace(a.distro),
		Arch:        pkgfmt.ArchAll,
		Summary:     "Keys and source entry of the " + d.next.Name + " repository",
		Description: "Keep this package up to date: it brings a new signing key before the repository uses it.",
		License:     "CC0-1.0",
		Maintainer:  d.key.Name(),
		Files: []pkgfmt.File{
			{Path: keyPath, Mode: 0o644, Content: keys},
			{Path: d.next.nodePath(a), Mode: 0o644, Content: entry},
		},
	}
}
