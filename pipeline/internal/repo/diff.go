package repo

import (
	"context"
	"slices"
)

// A Difference is what leads from one state to another.
type Difference struct {
	// Added and Removed both hold a package whose content differs. Its signature does not count.
	Added   []Package `json:"added"`
	Removed []Package `json:"removed"`
	// Changed holds each package that is in both states, and of which nodes are offered another version.
	Changed []Replacement `json:"changed"`
}

// A Replacement pairs the newest version of a package in one state with the newest in the next.
type Replacement struct {
	Old Package `json:"old"`
	New Package `json:"new"`
	// Reasons say why the package was built again, oldest first: for New, and for the releases since Old that
	// the repository has had. They are empty for a step back, and for packages that do not say.
	Reasons []string `json:"reasons"`
}

// Diff compares one repository's point with another's.
func Diff(ctx context.Context, from *Repo, fromPoint Point, to *Repo, toPoint Point) (Difference, error) {
	before, err := from.recordsAt(ctx, fromPoint)
	if err != nil {
		return Difference{}, err
	}
	s, err := to.load(ctx)
	if err != nil {
		return Difference{}, err
	}
	holder, after, err := s.resolve(ctx, toPoint)
	if err != nil {
		return Difference{}, err
	}
	diff := Difference{Changed: []Replacement{}}
	diff.Added, diff.Removed = difference(before, after)
	was, is, known := newestBy(before, Package.packageID), newestBy(after, Package.packageID), holder.byID()
	for _, r := range after {
		if old := was[r.packageID()]; is[r.packageID()] == r && old != nil && old.content() != r.content() {
			diff.Changed = append(diff.Changed, Replacement{old.Package, r.Package, reasonsBetween(old, r, known[r.packageID()])})
		}
	}
	return diff, nil
}

func reasonsBetween(old, newest *record, versions []*record) []string {
	reasons := []string{}
	for _, r := range versions {
		// Each version counts its own releases, so those of another version did not lead to this one.
		between := r.upstream() == newest.upstream() && comparePackages(old.Package, r.Package) < 0 && comparePackages(r.Package, newest.Package) <= 0
		if between && r.Reason != "" && !slices.Contains(reasons, r.Reason) {
			reasons = append(reasons, r.Reason)
		}
	}
	return reasons
}
