package repo

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"time"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/pkgfmt"
	"gdrstack/pipeline/internal/repo/backend"
)

// A package or index that the catalog does not know comes from a write that was stopped, and no node has seen
// it. Or an old backup was copied over the repository, top files and all, and nodes may well have it.

// unknownAmong returns those of the names that are such files.
func (s *state) unknownAmong(names []string) []string {
	live := s.live()
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		_, leftover := s.Leftovers[name]
		return !backend.Immutable(name) || live[name] || leftover
	})
}

// noteStoppedWrite makes leftovers of what a stopped write left, so that they are not taken for a backup's later.
func (tx *transaction) noteStoppedWrite(ctx context.Context) error {
	if !tx.interrupted || tx.base.repo != tx.repo {
		return nil
	}
	names, err := tx.repo.list(ctx, aptDir, yumDir)
	for _, name := range tx.base.unknownAmong(names) {
		tx.next.Leftovers[name] = time.Now().UTC().Truncate(time.Second)
	}
	return err
}

// refuseOverwrites keeps new packages from replacing unknown files that have other content.
func (tx *transaction) refuseOverwrites(ctx context.Context, records []*record) error {
	if tx.interrupted || tx.mode == replaceAll || tx.mode == recovering || tx.base.body == nil {
		return nil
	}
	refusals := make([]error, len(records))
	err := inParallel(ctx, len(records), func(ctx context.Context, i int) error {
		r := records[i]
		file := tx.base.fileRef(r)
		if _, leftover := tx.base.Leftovers[file.name]; leftover {
			return nil
		}
		if _, err := tx.repo.backend.Size(ctx, tx.repo.path(file.name)); errors.Is(err, fs.ErrNotExist) {
			return nil
		} else if err != nil {
			return err
		}
		there, err := tx.readPackage(ctx, file, "")
		if invalid := new(pkgfmt.InvalidError); errors.As(err, &invalid) {
			return nil
		} else if err != nil {
			return err
		}
		if found := recordOf(r.Distro, there); found.content() != r.content() {
			refusals[i] = diag.At(diag.Pos{File: file.String()}, "%s is already here with other bytes, though not in the catalog, "+
				"as after a backup is restored", r.Package).WithFix("raise its release; if no node can have it, delete that file")
		}
		return nil
	})
	return errors.Join(append(refusals, err)...)
}
