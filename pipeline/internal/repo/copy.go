package repo

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"gdrstack/pipeline/internal/base/diag"
)

const publishAction = "publish"

// Merge adds every package of the repositories in sources to the one in dir. See [Repo.Merge].
func Merge(ctx context.Context, dir string, sources []string, opt Options) (Change, error) {
	var repos []*Repo
	for _, source := range sources {
		repos = append(repos, InDir(source))
	}
	return InDir(dir).Merge(ctx, repos, opt)
}

// Merge adds every package of other repositories under the rules of Add, in one
// revision, with their sources/ and attest/ files.
func (r *Repo) Merge(ctx context.Context, sources []*Repo, opt Options) (Change, error) {
	return r.copyFrom(ctx, "merge", sources, opt, func(ctx context.Context, tx *transaction, states []*state) error {
		if err := tx.copyAllExtras(ctx, states); err != nil {
			return err
		}
		var candidates []candidate
		for _, s := range states {
			tx.copyArches(s)
			tx.warnOfOutranked(s.copyable())
			candidates = append(candidates, s.candidates(s.copyable())...)
		}
		_, err := tx.add(ctx, candidates)
		return err
	})
}

// Publish adds the source's packages and snapshots to r, which it creates if need be. What a rollback or a
// prune unlisted in r stays unlisted. If exact, r lists just what the source does.
func (r *Repo) Publish(ctx context.Context, source *Repo, exact bool, opt Options) (Change, error) {
	return r.copyFrom(ctx, publishAction, []*Repo{source}, opt, func(ctx context.Context, tx *transaction, states []*state) error {
		if err := tx.copyAllExtras(ctx, states); err != nil {
			return err
		}
		s := states[0]
		if err := tx.checkOutranked(s, exact); err != nil {
			return err
		}
		tx.copyArches(s)
		offered := s.copyable()
		if !exact {
			offered = tx.withoutWithdrawn(offered)
		}
		added, err := tx.add(ctx, s.candidates(offered))
		if err != nil {
			return err
		}
		if exact {
			tx.keepOnly(added)
		}
		tx.onceAdmitted = func(ctx context.Context) error { return tx.copySnapshots(ctx, s) }
		return nil
	})
}

// withdrawn reports whether a rollback or a prune unlisted a package. One that an exact publish unlisted does
// not count: its source merely lacked it.
func (c *catalog) withdrawn(r *record) bool {
	if r.listed() || len(r.Toggles) == 0 {
		return false
	}
	last := r.Toggles[len(r.Toggles)-1]
	return !slices.ContainsFunc(c.Revisions, func(rev Revision) bool { return rev.Number == last && rev.Action == publishAction })
}

// withoutWithdrawn drops the packages that a rollback or a prune unlisted here, and warns of them. A package
// with the same name and version but other bytes stays in, so that add refuses it.
func (tx *transaction) withoutWithdrawn(offered []*record) []*record {
	withdrawn := contentsOf(tx.base.where(tx.base.withdrawn))
	var kept []*record
	var names []string
	for _, r := range offered {
		if withdrawn[r.contentKey()] {
			names = append(names, r.String())
		} else {
			kept = append(kept, r)
		}
	}
	if len(names) > 0 {
		warning := fmt.Sprintf("what was rolled back, removed or pruned in %s stays unlisted:\n  %s", tx.repo,
			strings.Join(diag.Some(names, 10), "\n  "))
		fix := fmt.Sprintf("to list it again, run `gdrstack repo rollback`, `add` or `promote` with --repo %s", tx.repo)
		tx.warnings = append(tx.warnings, warning+diag.FixLine(fix))
	}
	return kept
}

func (r *Repo) copyFrom(ctx context.Context, action string, sources []*Repo, opt Options,
	choose func(context.Context, *transaction, []*state) error) (Change, error) {
	states := make([]*state, len(sources))
	for i, source := range sources {
		var err error
		if states[i], err = source.load(ctx); err != nil {
			return Change{}, err
		}
	}
	return r.update(ctx, action, mayCreate, opt, func(ctx context.Context, tx *transaction) error {
		for _, s := range states {
			tx.sources = append(tx.sources, s.catalog)
		}
		if tx.base.body == nil && len(states) > 0 {
			tx.next.Name = cmp.Or(tx.opt.Name, states[0].Name)
		}
		return choose(ctx, tx, states)
	})
}

func (s *state) candidates(records []*record) []candidate {
	candidates := make([]candidate, len(records))
	for i, r := range records {
		candidates[i] = candidate{distro: r.Distro, from: s.fileRef(r), sha256: r.SHA256, content: r.content()}
	}
	return candidates
}

func (tx *transaction) copyArches(source *state) {
	for _, s := range source.Suites {
		tx.arches.add(s.area(), s.Arches...)
	}
}

// copySnapshots copies the snapshots that are new. It checks them all before it writes any.
func (tx *transaction) copySnapshots(ctx context.Context, source *state) error {
	byID := tx.next.byID()
	var names []string
	var states []*state
	for _, snapshot := range source.snapshots() {
		frozen, err := source.loadSnapshot(ctx, snapshot.Name)
		if err != nil {
			return err
		}
		if needed, err := tx.needsSnapshot(ctx, snapshot.Name, frozen); err != nil {
			return err
		} else if !needed {
			continue
		}
		for _, r := range frozen.copyable() {
			switch known := findVersion(byID[r.packageID()], r.Package); {
			case known == nil: // Only the snapshot has it, but its name and version are now taken.
				unlisted := *r
				unlisted.Toggles = nil
				tx.next.Packages = append(tx.next.Packages, &unlisted)
				byID[r.packageID()] = append(byID[r.packageID()], &unlisted)
			case known.content() != r.content():
				return tx.errOtherBytes(frozen.fileRef(r).String(), known)
			}
		}
		names, states = append(names, snapshot.Name), append(states, frozen)
	}
	for i, name := range names {
		if err := tx.writeSnapshot(ctx, name, states[i]); err != nil {
			return err
		}
	}
	return nil
}
