package repo

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"gdrstack/pipeline/internal/base/diag"
)

// A Point is one state of a repository: "" for the present, @N for a revision,
// or the name of a snapshot.
type Point string

// resolve returns the packages at a point, and the state that holds their files.
func (s *state) resolve(ctx context.Context, point Point) (*state, []*record, error) {
	if point == "" {
		return s, s.listed(), nil
	}
	digits, isRevision := strings.CutPrefix(string(point), "@")
	if !isRevision {
		frozen, err := s.loadSnapshot(ctx, string(point))
		if err != nil {
			return nil, nil, err
		}
		return frozen, frozen.listed(), nil
	}
	number, err := strconv.Atoi(digits)
	if err != nil || number < 1 || number > len(s.Revisions) {
		return nil, nil, diag.Usage("%s has no revision %s", s.repo, point).
			WithFix("choose one from @1 to @%d; `gdrstack repo history` lists them", len(s.Revisions))
	}
	return s, s.where(func(r *record) bool { return r.listedAt(number) }), nil
}

// List returns the packages at a point, by distro, format, name and version.
func (r *Repo) List(ctx context.Context, point Point) ([]Package, error) {
	records, err := r.recordsAt(ctx, point)
	return packagesOf(records), err
}

func (r *Repo) recordsAt(ctx context.Context, point Point) ([]*record, error) {
	s, err := r.load(ctx)
	if err != nil {
		return nil, err
	}
	_, records, err := s.resolve(ctx, point)
	return records, err
}

func packagesOf(records []*record) []Package {
	packages := make([]Package, len(records))
	for i, r := range records {
		packages[i] = r.Package
	}
	return packages
}

func difference(before, after []*record) (added, removed []Package) {
	without := func(records, others []*record) []Package {
		gone := contentsOf(others)
		return packagesOf(slices.DeleteFunc(slices.Clone(records), func(r *record) bool { return gone[r.contentKey()] }))
	}
	return without(after, before), without(before, after)
}

// A Step is a revision with what it changed.
type Step struct {
	Revision
	Added   int `json:"added"`
	Removed int `json:"removed"`
}

// History is a repository's past, oldest first.
type History struct {
	Revisions []Step     `json:"revisions"`
	Snapshots []Snapshot `json:"snapshots"`
}

// History lists the revisions and the snapshots.
func (r *Repo) History(ctx context.Context) (History, error) {
	s, err := r.load(ctx)
	if err != nil {
		return History{}, err
	}
	added, removed := map[int]int{}, map[int]int{}
	for _, record := range s.Packages {
		for i, number := range record.Toggles {
			[]map[int]int{added, removed}[i%2][number]++
		}
	}
	history := History{Snapshots: s.snapshots()}
	for _, revision := range s.Revisions {
		history.Revisions = append(history.Revisions, Step{revision, added[revision.Number], removed[revision.Number]})
	}
	return history, nil
}

// Rollback lists the packages of an earlier point again, as a new revision with
// a later date. With no point it undoes the last change. Keys and release
// packages stay as they are.
func (r *Repo) Rollback(ctx context.Context, point Point, opt Options) (Change, error) {
	return r.update(ctx, "rollback", mustExist, opt, func(ctx context.Context, tx *transaction) error {
		if point == "" {
			last := 0
			for _, record := range tx.base.where(func(r *record) bool { return !r.Generated && len(r.Toggles) > 0 }) {
				last = max(last, slices.Max(record.Toggles))
			}
			if last <= 1 {
				return diag.Usage("%s has no earlier revision", r)
			}
			point = Point(fmt.Sprintf("@%d", last-1))
		}
		tx.action += " to " + string(point)
		holder, records, err := tx.base.resolve(ctx, point)
		if err != nil {
			return err
		}
		records = slices.DeleteFunc(records, func(r *record) bool { return r.Generated })
		candidates := holder.candidates(records)
		var pruned []error
		for i, record := range records {
			if !record.listed() {
				if candidates[i].from, err = holder.locate(ctx, record); diag.IsInput(err) {
					pruned = append(pruned, err)
				} else if err != nil {
					return err
				}
			}
		}
		if len(pruned) > 0 {
			return errors.Join(pruned...)
		}
		added, err := tx.add(ctx, candidates)
		tx.keepOnly(added)
		return err
	})
}

// locate finds the file of a package that is no longer listed.
func (s *state) locate(ctx context.Context, r *record) (fileRef, error) {
	for _, name := range s.paths(r) {
		if has, err := s.repo.has(ctx, name, r.Size); has || err != nil {
			return fileRef{repo: s.repo, name: name}, err
		}
	}
	return fileRef{}, diag.Usage("the file of %s was pruned", r.Package).
		WithFix("roll back to a snapshot or a later revision, or add the package again")
}
