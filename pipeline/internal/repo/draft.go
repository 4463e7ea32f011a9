package repo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/pkgfmt/sign"
)

const defaultName = "gdrstack"

// A mode says what a write expects to find.
type mode int

const (
	mustExist mode = iota
	mayCreate
	// startOver owes nothing to what is there, and reuses what it can.
	startOver
)

// A draft is the next state of a repository. Nothing is written before commit.
type draft struct {
	repo   *Repo
	action string
	mode   mode
	opt    Options
	// base is the state to start from. For a new snapshot it lies elsewhere than repo.
	base *state
	next *catalog
	// key signs the next state, and keys are those that it tells nodes to trust.
	key  *sign.Key
	keys sign.Keyring
	// revision is the number that the next state gets if its packages differ.
	revision int
	// interrupted says that the last write did not finish.
	interrupted bool

	arches   archSets
	arrivals map[*record]*arrival
	extras   []transfer
	// doomed are deleted once nothing names them.
	doomed   []string
	warnings []string
}

// update runs edit on a draft, under the lock, and commits it.
func (r *Repo) update(ctx context.Context, action string, m mode, opt Options, edit func(context.Context, *draft) error) (Change, error) {
	if err := opt.validate(); err != nil {
		return Change{}, err
	}
	if m == mustExist { // Taking the lock would make a directory out of a typing error.
		if _, err := r.load(ctx); err != nil {
			return Change{}, err
		}
	}
	if opt.Waiting == nil {
		opt.Waiting = func() {}
	}
	ctx, unlock, err := r.backend.Lock(ctx, opt.Waiting)
	if err != nil {
		return Change{}, err
	}
	defer unlock()

	interrupted, err := r.interrupted(ctx)
	if err != nil {
		return Change{}, err
	}
	base, err := r.loadAny(ctx)
	if m == startOver && errors.Is(err, errUnsound) {
		base, err = &state{catalog: &catalog{}, repo: r}, nil
	}
	if err == nil {
		err = base.checkWritable(ctx, m, opt.Key, interrupted)
	}
	if err != nil {
		return Change{}, err
	}
	d := newDraft(r, base, action, m, opt)
	d.interrupted = interrupted
	if err := edit(ctx, d); err != nil {
		return Change{}, err
	}
	return d.commit(ctx)
}

func (s *state) checkWritable(ctx context.Context, m mode, key *sign.Key, interrupted bool) error {
	here := diag.Pos{File: s.repo.String()}
	switch {
	case s.Frozen:
		return diag.At(here, "this is a snapshot, which never changes").WithFix("write to the repository that holds it")
	case m == startOver:
	case s.body == nil && !interrupted:
		names, err := s.repo.list(ctx, aptDir, yumDir)
		if err == nil && len(names) > 0 {
			return diag.At(here, "%s is here but %s is not, so a write would drop packages from the indexes", names[0], catalogFile).
				WithFix("restore %s, or add the packages to a new repository", catalogFile)
		}
		return err
	case s.body != nil && key.Fingerprint() != s.Signer:
		fix := "use that key; to change keys without locking nodes out, see `gdrstack repo key --help`"
		if s.keys.Find(key.Fingerprint()) != nil {
			fix = "use that key, or hand over to this one with `gdrstack repo key switch`"
		}
		return diag.At(here, "the repository is signed by key %s, not by %s", s.Signer, key.Fingerprint()).WithFix("%s", fix)
	}
	return nil
}

func newDraft(r *Repo, base *state, action string, m mode, opt Options) *draft {
	if opt.Time.IsZero() {
		opt.Time = time.Now()
	}
	opt.Time = opt.Time.UTC().Truncate(time.Second)
	d := &draft{repo: r, action: action, mode: m, opt: opt, base: base, next: base.clone(),
		revision: len(base.Revisions) + 1, arches: archSets{}, arrivals: map[*record]*arrival{}}
	if m == startOver {
		d.revision = 1
		d.next = &catalog{Date: base.Date, Packages: d.next.Packages, Snapshots: base.Snapshots}
		if len(base.Revisions) == 1 {
			d.next.Revisions = base.Revisions
		}
	} else {
		d.keys = slices.Clone(base.keys)
		d.takeArches(base)
	}
	d.next.Name = cmp.Or(d.next.Name, opt.Name, defaultName)
	if opt.Name != "" && opt.Name != d.next.Name {
		d.warnings = append(d.warnings, fmt.Sprintf("%s keeps the name %s, since apt refuses a changed Origin", r, d.next.Name))
	}
	d.next.BaseURL = cmp.Or(opt.BaseURL, d.next.BaseURL)
	d.signWith(opt.Key)
	return d
}

func (d *draft) signWith(key *sign.Key) {
	d.key = key
	d.trust(key.PublicKey)
}

// trust adds a key. Of two copies of one key, the one that lasts longer is kept.
func (d *draft) trust(key *sign.PublicKey) {
	known := d.keys.Find(key.Fingerprint())
	switch {
	case known == nil:
		d.keys = append(d.keys, key)
	case !known.Expires().IsZero() && (key.Expires().IsZero() || key.Expires().After(known.Expires())):
		d.keys[slices.Index(d.keys, known)] = key
	}
}

func (d *draft) setListed(r *record, listed bool) {
	last := len(r.Toggles) - 1
	switch {
	case r.listed() == listed:
	case last >= 0 && r.Toggles[last] == d.revision:
		r.Toggles = r.Toggles[:last]
	default:
		r.Toggles = append(r.Toggles, d.revision)
	}
}

// keepOnly unlists every other package, except the release packages.
func (d *draft) keepOnly(wanted map[*record]bool) {
	for _, r := range d.next.portable() {
		d.setListed(r, wanted[r])
	}
}
