package repo

import (
	"context"
	"slices"

	"gdrstack/pipeline/internal/pkgfmt"
)

// forStranded calls mend for the packages that would lose what they require, index by index. Its pool holds
// the next catalog's records of all that was listed before.
func (tx *transaction) forStranded(ctx context.Context, mend func(p *pool, stranded []*unit)) error {
	found, err := tx.faults(ctx)
	if err != nil || len(found.unresolved) == 0 {
		return err
	}
	inNext := make(map[digestKey]*record, len(tx.next.Packages))
	for _, r := range tx.next.Packages {
		inNext[r.contentKey()] = r
	}
	for _, s := range tx.base.Suites {
		for _, arch := range s.Arches {
			p, err := tx.pool(ctx, tx.base.catalog, s.area(), arch)
			if err != nil {
				return err
			}
			p.isOurs = ownNames(s.area(), tx.base.catalog).has
			var stranded []*unit
			for _, u := range p.units {
				if u.record = inNext[u.contentKey()]; found.unresolved[u.Package] != "" {
					stranded = append(stranded, u)
				}
			}
			mend(p, stranded)
		}
	}
	return nil
}

// unlistIfObsolete takes a package for an old version of the one that obsoletes it.
func (tx *transaction) unlistIfObsolete(p *pool, stranded []*unit) {
	obsoleted := map[string][]pkgfmt.Relation{}
	for _, u := range p.units {
		if u.listed() && u.Format == pkgfmt.RPM {
			for _, relation := range u.related().Obsoletes {
				obsoleted[relation.Name] = append(obsoleted[relation.Name], relation)
			}
		}
	}
	for _, u := range stranded {
		// Rivals obsolete each other at any version. A successor names the versions before its own.
		if slices.ContainsFunc(obsoleted[u.key()], func(relation pkgfmt.Relation) bool { return relation.Op != "" && u.is(relation) }) {
			tx.setListed(u.record, false)
		}
	}
}

func (tx *transaction) keepRequired(p *pool, stranded []*unit) {
	for _, u := range stranded {
		required, _ := p.solution(u)
		for kept := range required {
			tx.setListed(kept.record, true)
		}
	}
}
