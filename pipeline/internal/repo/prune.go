package repo

import (
	"context"
	"slices"
	"time"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/repo/backend"
)

// A Policy says what Prune keeps.
type Policy struct {
	// Keep is how many versions of each package stay listed; zero keeps all.
	Keep int
	// Grace is how long a file is kept after the last index that named it.
	Grace time.Duration
}

// Prune unlists old versions, and deletes the files that have been out of the
// indexes for the grace period. Snapshots have their own files, and keep them.
func (r *Repo) Prune(ctx context.Context, policy Policy, opt Options) (Change, error) {
	return r.update(ctx, "prune", mustExist, opt, func(ctx context.Context, tx *transaction) error {
		old, toDelete, err := tx.base.planPrune(ctx, policy, tx.next)
		for _, record := range old {
			tx.setListed(record, false)
		}
		tx.toDelete = toDelete
		return err
	})
}

// PlanPrune returns what Prune would do, and writes nothing.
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
	old, toDelete, err := s.planPrune(ctx, policy, s.catalog)
	return Change{Added: []Package{}, Removed: packagesOf(old), Deleted: toDelete, Revision: len(s.Revisions)}, err
}

// planPrune returns the records of c, a copy of the state's catalog, to unlist, and the files to delete.
func (s *state) planPrune(ctx context.Context, policy Policy, c *catalog) (old []*record, toDelete []string, err error) {
	if policy.Keep < 0 || policy.Grace < 0 {
		return nil, nil, diag.Usage("the number of versions and the grace period cannot be negative")
	}
	live, newer := s.live(), map[packageID]int{}
	for _, r := range slices.Backward(c.copyable()) {
		if newer[r.packageID()]++; policy.Keep == 0 || newer[r.packageID()] <= policy.Keep {
			continue
		}
		old = append(old, r)
		if policy.Grace == 0 {
			toDelete = append(toDelete, s.paths(r)...)
		}
	}
	slices.Reverse(old)

	interrupted, err := s.repo.interrupted(ctx)
	if err != nil {
		return nil, nil, err
	}
	names, err := s.repo.list(ctx, aptDir, yumDir)
	for _, name := range names {
		// A file that is neither live nor left over comes from a write that was stopped.
		since, leftover := s.Leftovers[name]
		if leftover && interrupted {
			since = time.Now()
		}
		if backend.Immutable(name) && !live[name] && time.Since(since) >= policy.Grace {
			toDelete = append(toDelete, name)
		}
	}
	slices.Sort(toDelete)
	return old, toDelete, err
}
