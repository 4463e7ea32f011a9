package repo

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/pkgfmt"
	"gdrstack/pipeline/internal/pkgfmt/rpm"
	"gdrstack/pipeline/internal/repo/index"
)

// faults are what keeps nodes from installing listed packages, each with its cause.
type faults struct {
	// unreadable packages are those that apt, dpkg or dnf cannot parse. unresolved ones lack another.
	unreadable, unresolved map[Package]string
	// shadowed packages need a version of another that is listed, but is not the one that a node takes.
	shadowed map[Package]string
	// orphaned packages are no longer listed at all, and hold one that is at its release on the nodes that have them.
	orphaned map[Package]string
	// doubtful packages lack one that the node's other sources may have.
	doubtful map[Package]string
}

func newFaults() faults {
	return faults{map[Package]string{}, map[Package]string{}, map[Package]string{}, map[Package]string{}, map[Package]string{}}
}

func faultLines(causes map[Package]string) (lines []string) {
	for _, pkg := range slices.SortedFunc(maps.Keys(causes), comparePackages) {
		lines = append(lines, fmt.Sprintf("%s %s", pkg, causes[pkg]))
	}
	return diag.Some(lines, 10)
}

// admit refuses a transaction after which nodes could not install a listed package. Every write passes here.
// A fault that the repository already had does not count, so it can be mended one step at a time.
func (tx *transaction) admit(ctx context.Context) error {
	found, err := tx.faults(ctx)
	if err != nil {
		return err
	}
	var refusals []error
	refuse := func(causes map[Package]string, what, fix string) {
		switch text := what + ":" + diag.Below(faultLines(causes)); {
		case len(causes) == 0:
		case tx.opt.AllowBroken:
			tx.warnings = append(tx.warnings, fmt.Sprintf("%s: %s", tx.repo, text))
		case tx.mode == replaceAll:
			refusals = append(refusals, diag.At(diag.Pos{File: tx.repo.String()}, "%s", text).WithFix("%s", fix))
		default:
			refusals = append(refusals, diag.At(diag.Pos{File: tx.repo.String()}, "%s", text).
				WithFix("%s; --allow-broken goes on regardless", fix))
		}
	}
	refuse(found.unreadable, "nodes would refuse these packages, and one that apt cannot parse stops apt altogether",
		"correct them, and build them again")
	cure := "keep or add what they require"
	if tx.action == pruneAction {
		cure = "keep what they require with --keep-required"
	}
	refuse(found.unresolved, "after this change, nodes could not install", cure+", or unlist them too with `gdrstack repo remove`")
	if len(found.shadowed) > 0 {
		tx.warnings = append(tx.warnings, fmt.Sprintf("%s: a node takes the newest version of each package, and these require older ones. "+
			"apt installs them only when told those versions, and dnf upgrade fails on a node that has one:%s%s", tx.repo, diag.Below(faultLines(found.shadowed)),
			diag.FixLine("add their newer releases, or take them off the nodes and unlist them with `gdrstack repo remove`")))
	}
	if len(found.orphaned) > 0 {
		tx.warnings = append(tx.warnings, fmt.Sprintf("%s: no release of these is listed now, and nodes that have one keep it. "+
			"On those, apt holds back what it requires, and dnf upgrade fails once that has a newer release:%s%s", tx.repo,
			diag.Below(faultLines(found.orphaned)), diag.FixLine("take them off the nodes")))
	}
	if len(found.doubtful) > 0 {
		tx.warnings = append(tx.warnings, fmt.Sprintf("%s: nodes can install these only if another of their sources has what they require:%s",
			tx.repo, diag.Below(faultLines(found.doubtful))))
	}
	return errors.Join(refusals...)
}

// faults returns those that the transaction would bring in.
func (tx *transaction) faults(ctx context.Context) (faults, error) {
	slices.SortFunc(tx.next.Packages, func(a, b *record) int { return comparePackages(a.Package, b.Package) })
	found := newFaults()
	added, removed := difference(tx.base.listed(), tx.next.listed())
	arches, changed := archSets{}, map[Package]bool{}
	for _, pkg := range slices.Concat(added, removed) {
		changed[pkg], arches[pkg.area()] = true, maps.Clone(tx.arches[pkg.area()])
	}
	for _, r := range tx.next.listed() {
		if _, affected := arches[r.area()]; affected {
			arches.add(r.area(), r.Arch)
		}
		if incoming := tx.newPackages[r]; incoming != nil && incoming.damage != nil && changed[r.Package] {
			found.unreadable[r.Package] = "cannot be unpacked: " + incoming.damage.Error()
		}
	}
	for _, s := range arches.suites() {
		for _, arch := range s.Arches {
			if err := tx.findFaults(ctx, s.area(), arch, changed, found); err != nil {
				return found, err
			}
		}
	}
	return found, nil
}

// findFaults looks at one index, for the faults that the changed packages bring by coming or going.
func (tx *transaction) findFaults(ctx context.Context, a area, arch string, changed map[Package]bool, found faults) error {
	next, err := tx.pool(ctx, tx.next, a, arch)
	if err != nil {
		return err
	}
	var suspects []*unit
	for _, u := range next.units {
		if changed[u.Package] {
			suspects = append(suspects, u)
			next.findUnreadable(u, found)
		}
	}
	// A build's own repository may be a shard's, or that of a few jobs.
	if tx.mode == replaceAll || arch == rpm.SourceArch {
		return nil
	}
	// Only a package that goes can harm those that stay, so adding costs no more than reading the new ones.
	var before *pool
	lost := map[string]bool{}
	if slices.ContainsFunc(tx.base.packagesIn(a, arch), func(r *record) bool { return changed[r.Package] }) {
		if before, err = tx.pool(ctx, tx.base.catalog, a, arch); err != nil {
			return err
		}
		for _, u := range before.units {
			if changed[u.Package] {
				lost[u.key()] = true
				for _, provided := range u.related().Provides {
					lost[provided.Name] = true
				}
			}
		}
		suspects = next.units
		findOrphaned(before, next, found)
	}
	own := ownNames(a, append([]*catalog{tx.next}, tx.sources...)...)
	next.isOurs = func(by *unit, need pkgfmt.Relation) bool {
		return own.has(by, need) || lost[need.Name] && !changed[by.Package]
	}
	for u, cause := range next.unresolved(suspects) {
		if !changed[u.Package] {
			before.isOurs = next.isOurs
			i := slices.IndexFunc(before.byName[u.key()], func(old *unit) bool { return old.contentKey() == u.contentKey() })
			if i >= 0 && before.solve(before.byName[u.key()][i]) != "" {
				continue
			}
		}
		found.unresolved[u.Package] = cause
	}
	added := slices.DeleteFunc(slices.Clone(suspects), func(u *unit) bool { return !changed[u.Package] || found.unresolved[u.Package] != "" })
	for u, cause := range own.doubts(next, added) {
		found.doubtful[u.Package] = cause
	}
	return tx.findShadowed(ctx, a, arch, next, changed, found)
}

// findUnreadable notes whether clients would refuse a package as the index describes it.
func (p *pool) findUnreadable(u *unit, found faults) {
	if u.related(); u.unreadable != nil {
		found.unreadable[u.Package] = "cannot be parsed: " + u.unreadable.Error()
	}
	for _, other := range p.byName[u.key()] {
		if other.Arch != u.Arch && pkgfmt.CompareVersions(u.Format, u.Version, other.Version) == 0 {
			found.unreadable[u.Package] = fmt.Sprintf("has the name and version of a package for %s, so nodes may get either", other.Arch)
		}
	}
}

// pool returns one index of the base or the next catalog. It leaves out a package whose index entry and
// whose file are both damaged, so that this one can still be unlisted.
func (tx *transaction) pool(ctx context.Context, c *catalog, a area, arch string) (*pool, error) {
	var records []*record
	var entries []index.Entry
	earlier, err := tx.base.entries(ctx, a)
	if err != nil {
		return nil, err
	}
	for _, r := range c.packagesIn(a, arch) {
		if entry, err := tx.entry(ctx, r, earlier); err == nil {
			records, entries = append(records, r), append(entries, entry)
		} else if c == tx.next {
			return nil, err
		}
	}
	return newPool(records, entries), nil
}
