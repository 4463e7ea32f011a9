package lock

import (
	"fmt"
	"slices"

	"gdrstack/pipeline/internal/pkgfmt"
)

// A Published is one of a subject's packages that a repository lists, or once did.
type Published struct {
	Release int
	Format  pkgfmt.Format
	// Part is the suffix of a job's package, or nil for a package that is no part.
	Part *string
	// Stamp has no reason if this run cannot make the package again.
	Stamp  pkgfmt.Stamp
	Listed bool
}

// after returns the entry with which the subject can be published, and what to tell of it.
// That is empty if the given entry will do.
func (s Subject) after(r Release) (_ Release, why string) {
	highest, offered, wider := 0, r.Release, r
	for _, p := range s.Published {
		highest = max(highest, p.Release)
		if p.Listed {
			offered = max(offered, p.Release)
		}
		// A release that this lock never knew may have had more parts.
		if p.Part != nil {
			wider.Parts = union(wider.Parts, []string{*p.Part})
		}
	}
	for _, same := range []Release{r, wider} {
		same.Release = offered
		if reason, ok := s.publishedAs(same); ok {
			same.Reason = reason
			if same.sum(s.Name) == r.sum(s.Name) {
				return r, ""
			}
			return same, "as it was published"
		}
	}
	if r.Release > highest && slices.Equal(r.Parts, wider.Parts) {
		return r, ""
	}
	wider.Release = max(r.Release, highest) + 1
	wider.Reason = fmt.Sprintf("the repository has release %d", highest)
	return wider, fmt.Sprintf("since the repository has release %d", highest)
}

// publishedAs returns the reason of an entry's release, if that was published from these very inputs and no others.
func (s Subject) publishedAs(r Release) (reason string, ok bool) {
	for _, p := range s.Published {
		if p.Release != r.Release {
			continue
		}
		if p.Stamp.Reason == "" || p.Stamp.Inputs != s.Stamp(r, p.Format).Inputs || ok && p.Stamp.Reason != reason {
			return "", false
		}
		reason, ok = p.Stamp.Reason, true
	}
	return reason, ok
}
