package repo

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"
)

// An Occupant describes what is in a directory that Replace is to write.
type Occupant struct {
	// Name and Signer are empty if there is no catalog that can be read.
	Name, Signer string
	// Built is true if Replace made the repository.
	Built bool
	Date  time.Time
	// Listed are the packages that nodes see.
	Listed []Package
	// Foreign are the files that Replace would delete, and that no Replace has made.
	Foreign []string
}

// Occupant reads a build's repository, which may be absent, damaged or half written.
// name is the one that Replace would be given.
func (r *Repo) Occupant(ctx context.Context, name string) (Occupant, error) {
	s, err := r.loadAny(ctx)
	if errors.Is(err, errBadCatalog) {
		s, err = &state{catalog: &catalog{}}, nil
	}
	if err != nil {
		return Occupant{}, err
	}
	o := Occupant{Name: s.Name, Signer: s.Signer, Date: s.Date, Built: len(s.Revisions) > 0 && s.Revisions[0].Action == buildAction}
	ours, added := s.live(), map[string]bool{}
	for _, record := range s.Packages {
		for _, file := range s.paths(record) {
			ours[file], added[file] = true, record.listed() && !record.Generated && !record.listedAt(1)
		}
		if record.listed() {
			o.Listed = append(o.Listed, record.Package)
		}
	}
	for _, suite := range s.Suites {
		ours[s.readyFile(suite.area())] = true
		for _, file := range suite.Top {
			ours[file.Path] = true
		}
	}
	interrupted, err := r.interrupted(ctx)
	if err != nil {
		return o, err
	}
	files, err := r.list(ctx, ".")
	for _, file := range files {
		_, leftover := s.Leftovers[file]
		// With no whole catalog to go by, a file's name must tell.
		known := ours[file] || leftover || (s.body == nil || interrupted) && looksBuilt(file, name, s.Name)
		if added[file] || !known && (isIndexed(file) || IsReadyFile(file)) {
			o.Foreign = append(o.Foreign, file)
		}
	}
	return o, err
}

// looksBuilt reports whether a build of a repository with one of the names would write a file of this name.
func looksBuilt(file string, names ...string) bool {
	if !isPackageFile(file) && !IsReadyFile(file) {
		return strings.HasPrefix(file, aptDir+"/dists/") || strings.Contains(file, "/repodata/")
	}
	return slices.ContainsFunc(names, func(name string) bool {
		return name != "" && (strings.HasPrefix(path.Base(file), name+"-") || strings.HasPrefix(path.Base(file), strings.ReplaceAll(name, "+", "-")+"-"))
	})
}

// DropDamaged deletes the package files that differ from the catalog, so that
// Replace writes them again, and returns their names.
func (r *Repo) DropDamaged(ctx context.Context) (dropped []string, err error) {
	s, err := r.loadAny(ctx)
	if errors.Is(err, errBadCatalog) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	if interrupted, err := r.interrupted(ctx); interrupted || err != nil {
		return nil, err // Replace then trusts no file
	}
	listed := s.listed()
	damaged := make([][]string, len(listed))
	err = inParallel(ctx, len(listed), func(ctx context.Context, i int) error {
		for _, name := range s.paths(listed[i]) {
			file, err := r.hashFile(ctx, name)
			if err == nil && file.SHA256 != listed[i].SHA256 {
				damaged[i] = append(damaged[i], name)
			} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	dropped = slices.Concat(damaged...)
	return dropped, r.remove(ctx, dropped)
}
