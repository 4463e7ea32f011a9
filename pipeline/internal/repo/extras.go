package repo

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/base/digest"
	"gdrstack/pipeline/internal/repo/index"
)

// Extras are the files under sources/ and attest/, which travel with the packages.

func (s *state) listExtras(ctx context.Context) ([]string, error) {
	names, err := s.repo.list(ctx, extraDirs...)
	return slices.DeleteFunc(names, func(name string) bool { return strings.Contains(name, "/.") }), err
}

// copyAllExtras copies those of every source. Where sources disagree on a file, the last one wins.
func (tx *transaction) copyAllExtras(ctx context.Context, sources []*state) error {
	taken := map[string]index.Blob{}
	for _, s := range slices.Backward(sources) {
		names, err := s.listExtras(ctx)
		if err == nil {
			err = tx.refuseLostExtras(s, names)
		}
		if err == nil {
			err = tx.copyExtras(ctx, s, names, taken)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// lostExtras describes the files that the catalog records and that are not among the names, if there are any.
func (s *state) lostExtras(names []string) string {
	lost := maps.Clone(s.Extras)
	for _, name := range names {
		delete(lost, name)
	}
	if len(lost) == 0 {
		return ""
	}
	return "sources or attestations of its packages are missing:" + diag.Below(diag.Some(slices.Sorted(maps.Keys(lost)), 10))
}

func (tx *transaction) refuseLostExtras(source *state, names []string) error {
	text := source.lostExtras(names)
	if text == "" {
		return nil
	}
	if tx.opt.AllowBroken {
		tx.warnings = append(tx.warnings, fmt.Sprintf("%s: %s", source.repo, text))
		return nil
	}
	return diag.At(diag.Pos{File: source.repo.String()}, "%s", text).WithFix("build again, or restore them; --allow-broken goes on without them")
}

// copyExtrasOf copies those of some of the source's packages, and those that belong to no package.
func (tx *transaction) copyExtrasOf(ctx context.Context, source *state, records []*record) error {
	names, err := source.listExtras(ctx)
	if err != nil {
		return err
	}
	if lost := source.lostExtras(names); lost != "" {
		tx.warnings = append(tx.warnings, fmt.Sprintf("%s: %s", source.repo, lost))
	}
	// The snapshots of gdrstack 0.1.0 have none, but the repository that holds them may.
	holder := source
	if source.Frozen && len(names) == 0 {
		if holder = source.loadHolder(ctx); holder == nil {
			return nil
		}
		if names, err = holder.listExtras(ctx); err != nil {
			return err
		}
	}
	wanted, err := holder.extrasOf(ctx, names, records)
	if err != nil {
		return err
	}
	names = slices.DeleteFunc(names, func(name string) bool {
		isWanted, isOwned := wanted[name]
		return !isWanted && (isOwned || holder != source)
	})
	return tx.copyExtras(ctx, holder, names, map[string]index.Blob{})
}

// loadHolder returns the repository that took this snapshot, or nil: a snapshot may be copied, or be all that
// its reader has a right to.
func (s *state) loadHolder(ctx context.Context) *state {
	if s.repo.holder == nil {
		return nil
	}
	holder, err := s.repo.holder.load(ctx)
	sum := digest.Bytes(s.body)
	if err != nil || !slices.ContainsFunc(holder.Snapshots, func(taken snapshotRecord) bool { return taken.Catalog == sum }) {
		return nil
	}
	return holder
}

// copyExtras copies those of the named files that are new or differ, unless an earlier call has taken the name.
func (tx *transaction) copyExtras(ctx context.Context, source *state, names []string, taken map[string]index.Blob) error {
	files := make([]index.Blob, len(names))
	needed := make([]bool, len(names))
	err := inParallel(ctx, len(names), func(ctx context.Context, i int) (err error) {
		if files[i], err = tx.inspectExtra(ctx, source, names[i]); err != nil {
			return err
		}
		// A write that was stopped may have replaced the file without recording it.
		if needed[i] = tx.next.Extras[names[i]] != files[i] || tx.interrupted; needed[i] {
			return nil
		}
		present, err := tx.repo.has(ctx, names[i], files[i].Size)
		needed[i] = !present
		return err
	})
	if err != nil {
		return err
	}
	for i, name := range names {
		from, file := fileRef{repo: source.repo, name: name}, files[i]
		if winner, ok := taken[name]; ok {
			if winner != file {
				tx.warnings = append(tx.warnings, fmt.Sprintf("%s is left out: a later source has another file of that name", from))
			}
			continue
		}
		if taken[name] = file; needed[i] {
			tx.next.Extras[name] = file
			tx.extras = append(tx.extras, transfer{from, file.Size, file.SHA256, []string{name}})
		}
	}
	return nil
}

// inspectExtra describes a file. One that differs from its own catalog's record is refused, so that damage is
// never signed.
func (tx *transaction) inspectExtra(ctx context.Context, source *state, name string) (index.Blob, error) {
	recorded, isRecorded := source.Extras[name]
	// A snapshot repeats the record, as it does for a package, and so reads no gigabytes of sources.
	if isRecorded && source.repo == tx.repo.holder {
		return recorded, nil
	}
	file, err := source.repo.hashFile(ctx, name)
	if err != nil {
		return file, err
	}
	// Unpacking takes long, and what the destination has was searched on its way there.
	if tx.base.Extras[name] != file {
		if err := tx.refuseSecrets(ctx, source, file); err != nil {
			return file, err
		}
	}
	if err := mismatch(file, recorded); isRecorded && err != nil {
		return file, source.repo.errDamaged(name, err)
	}
	return file, nil
}
