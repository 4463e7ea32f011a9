package repo

import (
	"fmt"
	"slices"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/pkgfmt"
)

// afterFix is the cure for a release that nodes would not take for a new one.
func (tx *transaction) afterFix() string {
	return fmt.Sprintf("run `gdrstack lock --after %s`, commit the lock, then build and publish again", tx.repo)
}

// A series is what all releases of one version of a package share.
type series struct {
	packageID
	epoch, version string
}

func (p Package) series() series {
	epoch, version, _ := pkgfmt.SplitVersion(p.Version)
	return series{p.packageID(), epoch, version}
}

func newestBy[K comparable](records []*record, key func(Package) K) map[K]*record {
	newest := make(map[K]*record, len(records))
	for _, r := range records {
		if known := newest[key(r.Package)]; known == nil || comparePackages(r.Package, known.Package) > 0 {
			newest[key(r.Package)] = r
		}
	}
	return newest
}

// checkOutranked refuses to publish a release below one that nodes may have, since they would keep that one.
// An older version beside a newer gets a warning only: a site may want both, and no release would help.
func (tx *transaction) checkOutranked(source *state, exact bool) error {
	offered, rivals := source.copyable(), tx.base.copyable()
	// A rollback does not reach the nodes that upgraded, so a new release must also top the unlisted ones.
	unlisted := tx.base.where(func(r *record) bool { return !r.listed() && len(r.Toggles) > 0 })
	withdrawn, known := contentsOf(source.where(source.withdrawn)), contentsOf(tx.base.Packages)
	isWithdrawn := func(r *record) bool { return withdrawn[r.contentKey()] }
	fix := tx.afterFix()
	if exact { // A mirror follows its source's rollback.
		rivals = slices.DeleteFunc(rivals, isWithdrawn)
	} else if slices.ContainsFunc(rivals, isWithdrawn) {
		fix = "--exact follows the source's rollback; for a new build, " + fix
	}
	lower := outranked(offered, rivals, Package.series)
	if len(lower) == 0 {
		newest := newestBy(offered, Package.series)
		fresh := slices.DeleteFunc(slices.Clone(offered), func(r *record) bool { return known[r.contentKey()] || newest[r.series()] != r })
		lower = outranked(fresh, slices.DeleteFunc(unlisted, isWithdrawn), Package.series)
	}
	if len(lower) > 0 && !tx.opt.AllowOlder {
		return diag.At(diag.Pos{File: tx.repo.String()}, "it has offered higher releases, so nodes would not get this build:%s", diag.Below(lower)).
			WithFix("%s; --allow-older publishes the lower ones as they are", fix)
	}
	if !exact {
		tx.warnOfOutranked(offered)
	}
	return nil
}

// warnOfOutranked names the packages that nodes will pass over for one that is already listed.
func (tx *transaction) warnOfOutranked(offered []*record) {
	if older := outranked(offered, tx.base.copyable(), Package.packageID); len(older) > 0 {
		tx.warnings = append(tx.warnings, fmt.Sprintf("%s offers newer versions, which nodes get unless they ask for another:%s%s",
			tx.repo, diag.Below(older), diag.FixLine("if they should not, unlist those with `gdrstack repo remove`")))
	}
}

func contentsOf(records []*record) map[digestKey]bool {
	contents := make(map[digestKey]bool, len(records))
	for _, r := range records {
		contents[r.contentKey()] = true
	}
	return contents
}

// outranked describes each newest offered package that has a higher rival with the same key.
func outranked[K comparable](offered, rivals []*record, key func(Package) K) (lines []string) {
	newest, highest := newestBy(offered, key), newestBy(rivals, key)
	for _, r := range offered {
		if rival := highest[key(r.Package)]; rival != nil && newest[key(r.Package)] == r && comparePackages(rival.Package, r.Package) > 0 {
			lines = append(lines, fmt.Sprintf("%s is below %s", r.Package, rival.Version))
		}
	}
	return diag.Some(lines, 10)
}
