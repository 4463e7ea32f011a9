package repo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/base/digest"
	"gdrstack/pipeline/internal/repo/backend"
	"gdrstack/pipeline/internal/repo/index"
)

// A Snapshot is a whole repository under snapshots/<name>/ that never changes.
type Snapshot struct {
	Name     string    `json:"name"`
	Date     time.Time `json:"date"`
	Packages int       `json:"packages"`
	URL      string    `json:"url"`
}

type snapshotRecord struct {
	Name     string    `json:"name"`
	Date     time.Time `json:"date"`
	Packages int       `json:"packages"`
	// Catalog is the hash of the snapshot's own catalog.
	Catalog string `json:"catalog"`
	// Deleted keeps the name, and so the URL, from meaning something else later.
	Deleted bool `json:"deleted,omitempty"`
}

func (s *state) snapshots() []Snapshot {
	snapshots := []Snapshot{}
	for _, record := range s.Snapshots {
		if !record.Deleted {
			snapshots = append(snapshots, Snapshot{record.Name, record.Date, record.Packages,
				s.repo.url(s.catalog) + "/" + snapshotsDir + "/" + record.Name})
		}
	}
	return snapshots
}

// InSnapshot returns the repository that a snapshot is.
func (r *Repo) InSnapshot(name string) *Repo {
	return &Repo{backend: r.backend, dir: r.path(snapshotsDir + "/" + name), holder: r}
}

// openHolder returns the repository that holds the one at a location, if that is spelled like a snapshot's.
func openHolder(location string, network backend.Network) *Repo {
	above, _ := path.Split(strings.TrimRight(location, "/"))
	if path.Base(above) != snapshotsDir {
		return nil
	}
	b, err := backend.Open(cmp.Or(strings.TrimSuffix(above, snapshotsDir+"/"), "."), network)
	if err != nil {
		return nil
	}
	return At(b)
}

// SplitSnapshot returns the snapshot that a file lies in, or "", and its name there.
func SplitSnapshot(name string) (snapshot, rest string) {
	if below, ok := strings.CutPrefix(name, snapshotsDir+"/"); ok {
		snapshot, rest, _ = strings.Cut(below, "/")
		return snapshot, rest
	}
	return "", name
}

func (c *catalog) snapshot(name string) *snapshotRecord {
	if i := slices.IndexFunc(c.Snapshots, func(s snapshotRecord) bool { return s.Name == name }); i >= 0 {
		return &c.Snapshots[i]
	}
	return nil
}

func (s *state) errNoSnapshot(name string) error {
	return diag.Usage("%s has no snapshot %q", s.repo, name).
		WithFix("`gdrstack repo history` lists snapshots and revisions; write a revision as @N")
}

func (s *state) loadSnapshot(ctx context.Context, name string) (*state, error) {
	record := s.snapshot(name)
	if record == nil || record.Deleted {
		return nil, s.errNoSnapshot(name)
	}
	frozen, err := s.repo.InSnapshot(name).loadAny(ctx)
	if err == nil && digest.Bytes(frozen.body) != record.Catalog {
		return nil, frozen.repo.errDamaged(catalogFile, errors.New("missing, or not the snapshot that was taken"))
	}
	return frozen, err
}

// Snapshot freezes the repository under a name. Taking the same one again changes nothing.
func (r *Repo) Snapshot(ctx context.Context, name string, opt Options) (Change, error) {
	if !wordPattern.MatchString(name) {
		return Change{}, diag.Usage("%q cannot name a snapshot", name).WithFix(wordRule)
	}
	return r.update(ctx, "snapshot", mustExist, opt, func(ctx context.Context, tx *transaction) error {
		if record := tx.base.snapshot(name); record != nil && record.Deleted {
			return diag.Usage("%s once had a snapshot %q, and its URL must not change its meaning", r, name).
				WithFix("choose another name")
		}
		if needed, err := tx.needsSnapshot(ctx, name, tx.base); !needed {
			return err
		}
		return tx.writeSnapshot(ctx, name, tx.base)
	})
}

// needsSnapshot refuses a name that already stands for other packages.
func (tx *transaction) needsSnapshot(ctx context.Context, name string, source *state) (bool, error) {
	record := tx.base.snapshot(name)
	if record == nil || record.Deleted {
		return record == nil, nil
	}
	existing, err := tx.base.loadSnapshot(ctx, name)
	if err != nil {
		return false, err
	}
	if added, removed := difference(existing.copyable(), source.copyable()); len(added)+len(removed) > 0 {
		return false, diag.Usage("%s already has a snapshot %q with other packages", tx.repo, name).WithFix("choose another name")
	}
	return false, nil
}

// writeSnapshot writes the source's packages, with their SBOMs and sources, as a snapshot. It exists once the
// transaction is committed.
func (tx *transaction) writeSnapshot(ctx context.Context, name string, source *state) error {
	target := tx.repo.InSnapshot(name)
	if err := target.clear(ctx); err != nil { // An earlier attempt may have been stopped.
		return err
	}
	opt := Options{Key: tx.key, Time: tx.opt.Time}
	frozen := newTransaction(target, source, "snapshot", mayCreate, opt)
	frozen.revision = 1
	frozen.next = &catalog{Name: tx.next.Name, Frozen: true, Extras: map[string]index.Blob{}, Packages: frozen.next.copyable()}
	if tx.next.BaseURL != "" {
		frozen.next.BaseURL = tx.next.BaseURL + "/" + snapshotsDir + "/" + name
	}
	for _, r := range frozen.next.Packages {
		r.Toggles = []int{1}
	}
	if err := frozen.copyExtrasOf(ctx, source, frozen.next.Packages); err != nil {
		return err
	}
	if _, err := frozen.commit(ctx); err != nil {
		return fmt.Errorf("snapshot %s: %w", name, err)
	}
	written, err := target.load(ctx)
	if err != nil {
		return err
	}
	tx.next.Snapshots = append(tx.next.Snapshots,
		snapshotRecord{Name: name, Date: written.Date, Packages: len(written.Packages),
			Catalog: digest.Bytes(written.body)})
	return nil
}

func (r *Repo) clear(ctx context.Context) error {
	names, err := r.list(ctx, ".")
	if err != nil {
		return err
	}
	return r.remove(ctx, names)
}

// DeleteSnapshot deletes a snapshot's files. Its name cannot be used again.
func (r *Repo) DeleteSnapshot(ctx context.Context, name string, opt Options) (Change, error) {
	return r.update(ctx, "snapshot", mustExist, opt, func(ctx context.Context, tx *transaction) (err error) {
		record := tx.next.snapshot(name)
		if record == nil {
			return tx.base.errNoSnapshot(name)
		}
		record.Deleted = true
		tx.toDelete, err = r.list(ctx, snapshotsDir+"/"+name)
		return err
	})
}
