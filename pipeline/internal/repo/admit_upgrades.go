package repo

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"gdrstack/pipeline/internal/pkgfmt"
)

// findShadowed finds the newest packages that no longer resolve among the newest of the others. That is no
// cause to refuse: a library and its users may come in separate writes, and a stack may have dropped a user.
func (tx *transaction) findShadowed(ctx context.Context, a area, arch string, next *pool, changed map[Package]bool, found faults) error {
	var names [][]byte
	for pkg := range changed {
		if others := next.byName[pkg.Name]; pkg.area() == a && slices.ContainsFunc(others, func(u *unit) bool { return u.Package != pkg }) {
			names = append(names, []byte(pkg.Name))
		}
	}
	// Searching the text spares parsing every entry for the sake of a few names.
	mentions := func(u *unit) bool {
		return len(names) > 16 || slices.ContainsFunc(names, func(name []byte) bool { return bytes.Contains(u.entry[0], name) })
	}
	newest := next.newest()
	suspects := slices.DeleteFunc(slices.Clone(newest.units), func(u *unit) bool {
		return !changed[u.Package] && !mentions(u) || found.unresolved[u.Package] != ""
	})
	causes := newest.shadowed(suspects)
	if len(causes) == 0 {
		return nil
	}
	before, err := tx.pool(ctx, tx.base.catalog, a, arch)
	if err != nil {
		return err
	}
	before.isOurs = next.isOurs
	before = before.newest()
	for u, cause := range causes {
		if old := before.byName[u.key()]; len(old) == 0 || old[0].contentKey() != u.contentKey() || len(before.shadowed(old)) == 0 {
			found.shadowed[u.Package] = cause
		}
	}
	return nil
}

// findOrphaned finds the packages whose last release goes, and that tie a node to one release of a package that stays.
func findOrphaned(before, next *pool, found faults) {
	displaced := map[string][]pkgfmt.Relation{}
	for _, u := range next.units {
		for _, relation := range slices.Concat(u.related().Conflicts, u.related().Obsoletes) {
			// Rivals oppose each other at any version. A successor names the versions before its own.
			if relation.Op != "" {
				displaced[relation.Name] = append(displaced[relation.Name], relation)
			}
		}
	}
	for _, u := range before.newest().units {
		if len(next.byName[u.key()]) > 0 || slices.ContainsFunc(displaced[u.key()], u.is) {
			continue
		}
		for _, need := range u.related().Needs {
			// If only older releases stay, the two were taken back together, and the next release brings both again.
			sameOrLater := pkgfmt.Relation{Name: need.Name, Op: ">=", Version: need.Version}
			if need.Op == "=" && slices.ContainsFunc(next.byName[need.Name], func(listed *unit) bool { return listed.is(sameOrLater) }) {
				found.orphaned[u.Package] = fmt.Sprintf("requires %s = %s", need.Name, need.Version)
				break
			}
		}
	}
}
