package repo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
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
	// replaceAll discards the packages and the history that are there. It only reuses files that are already right.
	replaceAll
	// recovering expects a catalog that is older than the indexes, damaged or missing.
	recovering
)

// A transaction prepares the next state of a repository. Nothing is written before commit.
type transaction struct {
	repo   *Repo
	action string
	mode   mode
	opt    Options
	// base is the state to start from. For a new snapshot it is the repository being copied.
	base *state
	next *catalog
	// key signs the next state, and keys are those that it tells nodes to trust.
	key  *sign.Key
	keys sign.Keyring
	// revision is the number that the next state gets if its packages differ.
	revision int
	// interrupted says that the last write did not finish.
	interrupted bool
	// tops says how the top files differ from the base.
	tops topSurvey
	// resetDate lets the date fall from the future to the present.
	resetDate bool

	// sources are the catalogs that packages are copied from.
	sources []*catalog
	// onceAdmitted, if set, writes what must be there before the commit, and must not be after a refusal.
	onceAdmitted func(context.Context) error

	arches      archSets
	newPackages map[*record]*newPackage
	extras      []transfer
	// toDelete are files to delete once the new indexes are in place.
	toDelete []string
	warnings []string
}

// update locks the repository, lets edit change a transaction, and commits it.
func (r *Repo) update(ctx context.Context, action string, m mode, opt Options,
	edit func(context.Context, *transaction) error) (Change, error) {
	if err := opt.validate(); err != nil {
		return Change{}, err
	}
	if m == mustExist || m == recovering { // Locking creates the directory, which a mistyped path must not do.
		if err := r.checkPresent(ctx); err != nil {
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
	// Recovery takes nothing from a catalog that another key signed.
	if (m == replaceAll || m == recovering) && errors.Is(err, errBadCatalog) ||
		m == recovering && err == nil && !base.Frozen && base.Signer != opt.Key.Fingerprint() {
		base, err = &state{catalog: &catalog{}, repo: r}, nil
	}
	var tops topSurvey
	if err == nil && m != replaceAll {
		tops, err = base.surveyTops(ctx, interrupted)
	}
	if err == nil && m != recovering && base.body != nil {
		err = tops.errBehind(base)
	}
	if err == nil {
		err = base.checkWritable(ctx, m, opt.Key, interrupted && len(tops.newer) == 0)
	}
	if err != nil {
		return Change{}, err
	}
	tx := newTransaction(r, base, action, m, opt)
	tx.interrupted, tx.tops = interrupted, tops
	tx.resetDate = m == replaceAll && isAhead(base.Date)
	if err := edit(ctx, tx); err != nil {
		return Change{}, err
	}
	if err := tx.key.Usable(time.Now()); err != nil {
		return Change{}, err
	}
	if err := tx.admit(ctx); err != nil {
		return Change{}, err
	}
	if tx.onceAdmitted != nil {
		if err := tx.onceAdmitted(ctx); err != nil {
			return Change{}, err
		}
	}
	return tx.commit(ctx)
}

// checkPresent wants a catalog, or what is left of a repository that lost its own.
func (r *Repo) checkPresent(ctx context.Context) error {
	if _, err := r.backend.Size(ctx, r.path(catalogFile)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if names, err := r.list(ctx, aptDir, yumDir); err != nil || len(names) > 0 {
		return err
	}
	return r.errMissing()
}

func (s *state) checkWritable(ctx context.Context, m mode, key *sign.Key, interrupted bool) error {
	here := diag.Pos{File: s.repo.String()}
	switch {
	case s.Frozen:
		return diag.At(here, "this is a snapshot, which never changes").WithFix("write to the repository that holds it")
	case m == replaceAll || m == recovering:
	case s.body == nil && (!interrupted || m == mustExist):
		names, err := s.repo.list(ctx, aptDir, yumDir)
		if err == nil && len(names) > 0 {
			return diag.At(here, "%s is here but %s is not, so a write would drop packages from the indexes", names[0],
				catalogFile).
				WithFix("restore %s, or make it again from the indexes with `gdrstack repo recover`", catalogFile)
		}
		if err == nil && m == mustExist {
			return s.repo.errMissing()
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

func newTransaction(r *Repo, base *state, action string, m mode, opt Options) *transaction {
	if opt.Time.IsZero() {
		opt.Time = time.Now()
	}
	opt.Time = opt.Time.UTC().Truncate(time.Second)
	tx := &transaction{repo: r, action: action, mode: m, opt: opt, base: base, next: base.clone(),
		revision: len(base.Revisions) + 1, arches: archSets{}, newPackages: map[*record]*newPackage{}}
	if m == replaceAll {
		tx.revision = 1
		tx.next = &catalog{Date: base.Date, Packages: tx.next.Packages, Snapshots: base.Snapshots}
		if len(base.Revisions) == 1 {
			tx.next.Revisions = base.Revisions
		}
	} else {
		tx.keys = slices.Clone(base.keys)
		tx.copyArches(base)
	}
	tx.next.Name = cmp.Or(tx.next.Name, opt.Name, defaultName)
	if opt.Name != "" && opt.Name != tx.next.Name {
		tx.warnings = append(tx.warnings, fmt.Sprintf("%s keeps the name %s, since apt refuses a changed Origin", r, tx.next.Name))
	}
	tx.next.BaseURL = cmp.Or(opt.BaseURL, tx.next.BaseURL)
	tx.signWith(opt.Key)
	return tx
}

func (tx *transaction) signWith(key *sign.Key) {
	tx.key = key
	tx.trust(key.PublicKey)
}

// trust adds a key. Of two copies of one key, the one that is valid for longer is kept.
func (tx *transaction) trust(key *sign.PublicKey) {
	known := tx.keys.Find(key.Fingerprint())
	switch {
	case known == nil:
		tx.keys = append(tx.keys, key)
	case key.Supersedes(known):
		tx.keys[slices.Index(tx.keys, known)] = key
	}
}

func (tx *transaction) setListed(r *record, listed bool) {
	last := len(r.Toggles) - 1
	switch {
	case r.listed() == listed:
	case last >= 0 && r.Toggles[last] == tx.revision:
		r.Toggles = r.Toggles[:last]
	default:
		r.Toggles = append(r.Toggles, tx.revision)
	}
}

// keepOnly unlists every other package, except the release packages.
func (tx *transaction) keepOnly(wanted map[*record]bool) {
	for _, r := range tx.next.copyable() {
		tx.setListed(r, wanted[r])
	}
}
