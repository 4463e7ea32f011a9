package repo

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"path"
	"slices"
)

// CopyForNodes writes to dir what nodes of one architecture read when they follow a guide like the one given:
// the signed indexes and the packages that they list. It returns the set-up for that copy, at address.
func (r *Repo) CopyForNodes(ctx context.Context, dir, address string, managers Managers, like Guide, arch string) (Setup, error) {
	setup, err := r.SetupOfCopy(ctx, address, managers)
	if err != nil {
		return Setup{}, err
	}
	s, err := r.load(ctx)
	if err != nil {
		return Setup{}, err
	}
	a := area{like.Format, like.Distro}
	arch = a.archName(arch)
	var names []string
	for _, suite := range s.Suites {
		if suite.area() == a && slices.Contains(suite.Arches, arch) {
			for _, file := range slices.Concat(suite.Top, suite.Indexes, suite.Plain) {
				names = append(names, file.Path)
			}
			for _, pkg := range s.packagesIn(a, arch) {
				names = append(names, a.root(arch)+"/"+pkg.File)
			}
		}
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return Setup{}, err
	}
	defer root.Close()
	for _, name := range names {
		if err := (fileRef{repo: r, name: name}).use(ctx, func(content io.Reader) error { return writeIn(root, name, content) }); err != nil {
			return Setup{}, err
		}
	}
	for _, file := range setup.Files {
		if err := writeIn(root, file.Name, bytes.NewReader(file.Content)); err != nil {
			return Setup{}, err
		}
	}
	// apt reads it as a user of its own.
	return setup, os.Chmod(dir, 0o755)
}

// ChangedInPlace returns the packages that r offers to the nodes of a guide and an architecture, and that next
// lists under the same name and version with other contents. An rpm's signature does not count.
func (r *Repo) ChangedInPlace(ctx context.Context, next *Repo, like Guide, arch string) (changed []Package, err error) {
	before, err := r.load(ctx)
	if err != nil {
		return nil, err
	}
	after, err := next.load(ctx)
	if err != nil {
		return nil, err
	}
	a, byID := area{like.Format, like.Distro}, before.byID()
	for _, now := range after.packagesIn(a, a.archName(arch)) {
		if old := findVersion(byID[now.packageID()], now.Package); old != nil && old.listed() && old.content() != now.content() {
			changed = append(changed, old.Package)
		}
	}
	return changed, nil
}

func writeIn(root *os.Root, name string, content io.Reader) error {
	if err := root.MkdirAll(path.Dir(name), 0o755); err != nil {
		return err
	}
	file, err := root.Create(name)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Close())
}

// AddSource returns those commands of Add that make the package manager read the repository. It leaves
// out the release package, which would point a node of a copy at the original.
func (g Guide) AddSource() []string { return slices.Clip(g.Add[:g.addSource]) }

// Stack names the stack that made the offer.
func (o Offer) Stack() string { return parseNodeName(o.Driver).stack }
