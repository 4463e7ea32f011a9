package repo

import (
	"context"

	"gdrstack/pipeline/internal/pkgfmt"
)

// A Released is a package that the repository lists, or once did.
type Released struct {
	Package
	pkgfmt.Stamp
	// Content is a digest of the package that does not depend on who signed it.
	Content string
	Listed  bool
}

// Released returns every package that was ever added, pruned or not. It reads only the catalog.
func (r *Repo) Released(ctx context.Context) ([]Released, error) {
	s, err := r.load(ctx)
	if err != nil {
		return nil, err
	}
	all := make([]Released, len(s.Packages))
	for i, record := range s.Packages {
		all[i] = Released{record.Package, pkgfmt.Stamp{Reason: record.Reason, Inputs: record.Inputs}, record.content(), record.listed()}
	}
	return all, nil
}
