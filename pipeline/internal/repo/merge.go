package repo

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/pkgfmt/sign"
	"gdrstack/pipeline/internal/repo/index"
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
	return r.copyFrom(ctx, "merge", sources, opt, func(ctx context.Context, d *draft, states []*state) error {
		var offers []offer
		for _, s := range states {
			d.takeArches(s)
			offers = append(offers, s.offers(s.portable())...)
		}
		_, err := d.admit(ctx, offers)
		return err
	})
}

// Publish is Merge with the source's snapshots too, and without the packages that
// a rollback or a prune unlisted here. If exact, it lists just what the source does.
func (r *Repo) Publish(ctx context.Context, source *Repo, exact bool, opt Options) (Change, error) {
	return r.copyFrom(ctx, publishAction, []*Repo{source}, opt, func(ctx context.Context, d *draft, states []*state) error {
		s := states[0]
		d.takeArches(s)
		offered := s.portable()
		if !exact {
			offered = d.withoutWithdrawn(offered)
		}
		admitted, err := d.admit(ctx, s.offers(offered))
		if err != nil {
			return err
		}
		if exact {
			d.keepOnly(admitted)
		}
		return d.takeSnapshots(ctx, s)
	})
}

// withdrawn reports whether a rollback or a prune unlisted a package. What an
// exact publish unlisted was only missing from its source.
func (c *catalog) withdrawn(r *record) bool {
	if r.listed() || len(r.Toggles) == 0 {
		return false
	}
	last := r.Toggles[len(r.Toggles)-1]
	return !slices.ContainsFunc(c.Revisions, func(rev Revision) bool { return rev.Number == last && rev.Action == publishAction })
}

// withoutWithdrawn drops the offered packages that were withdrawn here, and warns
// of them. Other bytes under such a name and version stay in, for admit to refuse.
func (d *draft) withoutWithdrawn(offered []*record) []*record {
	withdrawn := map[digestKey]bool{}
	for _, r := range d.base.where(d.base.withdrawn) {
		withdrawn[r.contentKey()] = true
	}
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
		warning := fmt.Sprintf("what was rolled back or pruned in %s stays unlisted:\n  %s", d.repo, strings.Join(diag.Some(names, 10), "\n  "))
		fix := fmt.Sprintf("to list it again, run `gdrstack repo rollback`, `add` or `promote` with --repo %s", d.repo)
		d.warnings = append(d.warnings, warning+diag.FixLine(fix))
	}
	return kept
}

func (r *Repo) copyFrom(ctx context.Context, action string, sources []*Repo, opt Options, take func(context.Context, *draft, []*state) error) (Change, error) {
	states := make([]*state, len(sources))
	for i, source := range sources {
		var err error
		if states[i], err = source.load(ctx); err != nil {
			return Change{}, err
		}
	}
	return r.update(ctx, action, mayCreate, opt, func(ctx context.Context, d *draft) error {
		if d.base.body == nil && len(states) > 0 {
			d.next.Name = cmp.Or(d.opt.Name, states[0].Name)
		}
		if err := d.takeExtras(ctx, states); err != nil {
			return err
		}
		return take(ctx, d, states)
	})
}

func (s *state) offers(records []*record) []offer {
	offers := make([]offer, len(records))
	for i, r := range records {
		offers[i] = offer{distro: r.Distro, from: s.origin(r), sha256: r.SHA256, content: r.content()}
	}
	return offers
}

func (d *draft) takeArches(source *state) {
	for _, s := range source.Suites {
		d.arches.add(s.area(), s.Arches...)
	}
}

// takeExtras copies the files under sources/ and attest/ that are new or differ.
// Where sources disagree on a file, the last one wins. A file that differs from
// its own catalog's record is refused, or this one would vouch for the damage.
func (d *draft) takeExtras(ctx context.Context, sources []*state) error {
	taken := map[string]index.Blob{}
	for _, s := range slices.Backward(sources) {
		source := s.repo
		names, err := source.list(ctx, extraDirs...)
		if err != nil {
			return err
		}
		for _, name := range names {
			if strings.Contains(name, "/.") {
				continue
			}
			from := origin{repo: source, name: name}
			file, head, err := source.measure(ctx, name)
			if err != nil {
				return err
			}
			if sign.LooksPrivate(head) {
				return diag.At(diag.Pos{File: from.String()}, "this file holds a private key, and would be published").WithFix("move it out of the repository")
			}
			if recorded, ok := s.Extras[name]; ok {
				if err := mismatch(file, recorded); err != nil {
					return source.errDamaged(name, err)
				}
			}
			if winner, ok := taken[name]; ok {
				if winner != file {
					d.warnings = append(d.warnings, fmt.Sprintf("%s is left out: a later source has another file of that name", from))
				}
				continue
			}
			taken[name] = file
			present, err := d.repo.has(ctx, name, file.Size)
			if err != nil {
				return err
			}
			// A write that was stopped may have replaced the file without recording it.
			if !present || d.next.Extras[name] != file || d.interrupted {
				d.next.Extras[name] = file
				d.extras = append(d.extras, transfer{from, file.Size, file.SHA256, []string{name}})
			}
		}
	}
	return nil
}

// takeSnapshots copies the snapshots that are new, once none of them is refused.
func (d *draft) takeSnapshots(ctx context.Context, source *state) error {
	families := d.next.families()
	var names []string
	var states []*state
	for _, snapshot := range source.snapshots() {
		frozen, err := source.loadSnapshot(ctx, snapshot.Name)
		if err != nil {
			return err
		}
		if needed, err := d.needsSnapshot(ctx, snapshot.Name, frozen); err != nil {
			return err
		} else if !needed {
			continue
		}
		for _, r := range frozen.portable() {
			switch known := sameVersion(families[r.family()], r.Package); {
			case known == nil: // It is published, if only in a snapshot.
				unlisted := *r
				unlisted.Toggles = nil
				d.next.Packages = append(d.next.Packages, &unlisted)
				families[r.family()] = append(families[r.family()], &unlisted)
			case known.content() != r.content():
				return d.errOtherBytes(frozen.origin(r).String(), known)
			}
		}
		names, states = append(names, snapshot.Name), append(states, frozen)
	}
	for i, name := range names {
		if err := d.freeze(ctx, name, states[i]); err != nil {
			return err
		}
	}
	return nil
}
