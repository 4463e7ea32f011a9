package repo

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/pkgfmt"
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
	return r.copyFrom(ctx, "merge", sources, opt, func(ctx context.Context, tx *transaction, states []*state) error {
		var candidates []candidate
		for _, s := range states {
			tx.copyArches(s)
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
		s := states[0]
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
		return tx.copySnapshots(ctx, s)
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
	withdrawn := map[digestKey]bool{}
	for _, r := range tx.base.where(tx.base.withdrawn) {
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
		warning := fmt.Sprintf("what was rolled back or pruned in %s stays unlisted:\n  %s", tx.repo,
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
		if tx.base.body == nil && len(states) > 0 {
			tx.next.Name = cmp.Or(tx.opt.Name, states[0].Name)
		}
		if err := tx.copyExtras(ctx, states); err != nil {
			return err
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

// copyExtras copies the files under sources/ and attest/ that are new or differ. Where sources disagree on a
// file, the last one wins. A file that differs from its own catalog's record is refused, so that damage is
// never signed.
func (tx *transaction) copyExtras(ctx context.Context, sources []*state) error {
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
			from := fileRef{repo: source, name: name}
			file, head, err := source.hashFile(ctx, name)
			if err != nil {
				return err
			}
			if sign.LooksPrivate(head) {
				return diag.At(diag.Pos{File: from.String()}, "this file holds a private key, and would be published").
					WithFix("move it out of the repository")
			}
			if recorded, ok := s.Extras[name]; ok {
				if err := mismatch(file, recorded); err != nil {
					return source.errDamaged(name, err)
				}
			}
			if winner, ok := taken[name]; ok {
				if winner != file {
					tx.warnings = append(tx.warnings,
						fmt.Sprintf("%s is left out: a later source has another file of that name", from))
				}
				continue
			}
			taken[name] = file
			present, err := tx.repo.has(ctx, name, file.Size)
			if err != nil {
				return err
			}
			// A write that was stopped may have replaced the file without recording it.
			if !present || tx.next.Extras[name] != file || tx.interrupted {
				tx.next.Extras[name] = file
				tx.extras = append(tx.extras, transfer{from, file.Size, file.SHA256, []string{name}})
			}
		}
	}
	return nil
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

// A Filter chooses packages. Its zero value chooses all.
type Filter struct {
	Distro string
	// Patterns are NAME or NAME=VERSION, each with shell wildcards.
	Patterns []string
}

// Matches reports whether the filter chooses a package.
func (f Filter) Matches(pkg Package) bool {
	if f.Distro != "" && f.Distro != pkg.Distro {
		return false
	}
	return len(f.Patterns) == 0 || slices.ContainsFunc(f.Patterns, func(pattern string) bool {
		name, version, hasVersion := strings.Cut(pattern, "=")
		nameMatches, _ := path.Match(name, pkg.Name)
		versionMatches, _ := path.Match(version, pkg.Version)
		return nameMatches && (versionMatches || !hasVersion)
	})
}

// Promote adds the chosen packages of another repository, with those of its
// packages that they require by name and that this one lacks.
func (r *Repo) Promote(ctx context.Context, source *Repo, filter Filter, opt Options) (Change, error) {
	return r.copyFrom(ctx, "promote", []*Repo{source}, opt, func(ctx context.Context, tx *transaction, states []*state) error {
		s := states[0]
		available := s.copyable()
		choose := func(f Filter) []*record {
			return slices.DeleteFunc(slices.Clone(available), func(r *record) bool { return !f.Matches(r.Package) })
		}
		chosen := choose(filter)
		const fix = "`gdrstack repo list` shows its packages"
		for _, pattern := range filter.Patterns {
			if len(choose(Filter{filter.Distro, []string{pattern}})) == 0 {
				return diag.Usage("no package in %s matches %q", source, pattern).WithFix(fix)
			}
		}
		if len(chosen) == 0 {
			return diag.Usage("%s has no package to promote", source).WithFix(fix)
		}
		present, newestFirst := tx.next.listed(), slices.Clone(available)
		slices.Reverse(newestFirst)
		for i := 0; i < len(chosen) && len(filter.Patterns) > 0; i++ {
			pkg, err := tx.readPackage(ctx, s.fileRef(chosen[i]), chosen[i].SHA256)
			if err != nil {
				return err
			}
			for _, need := range pkg.Needs() {
				for _, arch := range s.archesOf(chosen[i]) {
					satisfies := func(r *record) bool {
						return r.area() == chosen[i].area() && r.belongsIn(arch) && r.satisfies(need)
					}
					if slices.ContainsFunc(chosen, satisfies) || slices.ContainsFunc(present, satisfies) {
						continue
					}
					if newest := slices.IndexFunc(newestFirst, satisfies); newest >= 0 {
						chosen = append(chosen, newestFirst[newest])
					}
				}
			}
		}
		for _, suite := range s.Suites {
			if slices.ContainsFunc(chosen, func(r *record) bool { return r.area() == suite.area() }) {
				tx.arches.add(suite.area(), suite.Arches...)
			}
		}
		_, err := tx.add(ctx, s.candidates(chosen))
		return err
	})
}

// archesOf lists the architectures whose indexes hold a package.
func (c *catalog) archesOf(r *record) []string {
	var arches []string
	for _, s := range c.Suites {
		if s.area() == r.area() {
			arches = append(arches, s.Arches...)
		}
	}
	return slices.DeleteFunc(arches, func(arch string) bool { return !r.belongsIn(arch) })
}

func (r *record) satisfies(need pkgfmt.Relation) bool {
	if r.Name != need.Name {
		return false
	}
	version := r.Version
	// In rpm, a requirement that names no release is met by any.
	if _, _, wanted := pkgfmt.SplitVersion(need.Version); wanted == "" && r.Format == pkgfmt.RPM {
		version = version[:max(0, strings.LastIndexByte(version, '-'))]
	}
	order := pkgfmt.CompareVersions(r.Format, version, need.Version)
	return need.Op == "" || strings.Contains(need.Op, []string{"<", "=", ">"}[order+1])
}
