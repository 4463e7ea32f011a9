package repo

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/repo/backend"
)

const pruneAction = "prune"

// A Policy says what Prune keeps.
type Policy struct {
	// Keep is how many versions of each package stay listed; zero keeps all.
	Keep int
	// KeepRequired also keeps the older versions that a package which stays requires.
	KeepRequired bool
	// Grace is how long a file is kept after the last index that named it.
	Grace time.Duration
}

// Prune unlists old versions, and deletes the files that have been out of the
// indexes for the grace period. Snapshots have their own files, and keep them.
func (r *Repo) Prune(ctx context.Context, policy Policy, opt Options) (Change, error) {
	change, freed, err := r.prune(ctx, policy, opt, false)
	if backend.IsFull(err) && policy.Grace == 0 && policy.Keep > 0 {
		var more []string
		change, more, err = r.prune(ctx, policy, opt, true)
		freed = append(freed, more...)
	}
	if backend.IsFull(err) {
		return change, fmt.Errorf("%w\n  prune deleted %d files; a lower --keep and --grace 0 delete more", err, len(freed))
	}
	change.Deleted = append(change.Deleted, freed...)
	slices.Sort(change.Deleted)
	change.Deleted = slices.Compact(change.Deleted)
	return change, err
}

// prune deletes what no index names before it writes anything, so that it works on a full disk, and returns
// those files. If the disk is still full, the versions that are about to be deleted can make room as well.
func (r *Repo) prune(ctx context.Context, policy Policy, opt Options, stillFull bool) (change Change, freed []string, err error) {
	change, err = r.update(ctx, pruneAction, mustExist, opt, func(ctx context.Context, tx *transaction) error {
		inUse := tx.interrupted && tx.tops.differ
		old, toDelete, err := tx.planPrune(ctx, policy, inUse)
		tx.toDelete = toDelete
		tx.onceAdmitted = func(ctx context.Context) error {
			if inUse {
				return nil
			}
			if freed = slices.Clone(toDelete); !stillFull || !tx.base.makesRoom(old) {
				live := tx.base.live()
				freed = slices.DeleteFunc(freed, func(name string) bool { return live[name] })
			}
			return r.remove(ctx, freed)
		}
		return err
	})
	return change, freed, err
}

// makesRoom reports whether deleting some packages is sure to free enough for the write that unlists them.
func (s *state) makesRoom(packages []*record) bool {
	const block = 4 << 10
	room := -int64(len(s.body)) - 4*block
	for _, suite := range s.Suites {
		for _, file := range slices.Concat(suite.Indexes, suite.Plain, suite.Top) {
			room -= file.Size + block
		}
	}
	for _, r := range packages {
		room += r.Size
	}
	return room > 0 && len(s.snapshots()) == 0 // A snapshot's link would keep the file's blocks.
}

// PlanPrune returns what Prune would do, and writes nothing. What Prune would refuse is among its warnings.
func (r *Repo) PlanPrune(ctx context.Context, policy Policy) (Change, error) {
	unlock, err := r.backend.LockShared(ctx)
	if err != nil {
		return Change{}, err
	}
	defer unlock()
	s, err := r.load(ctx)
	if err != nil {
		return Change{}, err
	}
	interrupted, err := r.interrupted(ctx)
	if err != nil {
		return Change{}, err
	}
	tops, err := s.surveyTops(ctx, interrupted)
	if err = cmp.Or(err, tops.errBehind(s)); err != nil {
		return Change{}, err
	}
	tx := &transaction{repo: r, action: pruneAction, base: s, next: s.clone(), keys: s.keys, revision: len(s.Revisions) + 1, arches: archSets{}}
	tx.copyArches(s)
	old, toDelete, err := tx.planPrune(ctx, policy, interrupted && tops.differ)
	if err != nil {
		return Change{}, err
	}
	change := Change{Added: []Package{}, Removed: packagesOf(old), Deleted: toDelete, Revision: len(s.Revisions)}
	if err = tx.admit(ctx); diag.IsInput(err) {
		change.Warnings, err = []string{"prune would refuse: " + err.Error()}, nil
	}
	return change, err
}

// planPrune unlists old versions, and returns them and the files to delete.
// inUse says that the top files of a stopped write may still name any leftover.
func (tx *transaction) planPrune(ctx context.Context, policy Policy, inUse bool) (old []*record, toDelete []string, err error) {
	if policy.Keep < 0 || policy.Grace < 0 {
		return nil, nil, diag.Usage("the number of versions and the grace period cannot be negative")
	}
	s, listed, newer := tx.base, tx.next.copyable(), map[packageID]int{}
	for _, r := range slices.Backward(listed) {
		if newer[r.packageID()]++; policy.Keep > 0 && newer[r.packageID()] > policy.Keep {
			tx.setListed(r, false)
		}
	}
	if err := tx.forStranded(ctx, tx.unlistIfObsolete); err != nil {
		return nil, nil, err
	}
	if policy.KeepRequired {
		if err := tx.forStranded(ctx, tx.keepRequired); err != nil {
			return nil, nil, err
		}
	}
	old = slices.DeleteFunc(listed, (*record).listed)
	for _, r := range old {
		if policy.Grace == 0 {
			toDelete = append(toDelete, s.paths(r)...)
		}
	}

	live := s.live()
	names, err := s.repo.list(ctx, aptDir, yumDir)
	if err == nil && !tx.interrupted && policy.Grace > 0 {
		err = tx.recordUnlisted(ctx, s.unknownAmong(names))
	}
	for _, name := range names {
		since, leftover := tx.next.Leftovers[name]
		if leftover && inUse || since.After(time.Now()) {
			since = time.Now()
		}
		if backend.Immutable(name) && !live[name] && time.Since(since) >= policy.Grace {
			toDelete = append(toDelete, name)
		}
	}
	slices.Sort(toDelete)
	return old, toDelete, err
}
