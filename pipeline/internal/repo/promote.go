package repo

import (
	"context"
	"path"
	"slices"
	"sort"
	"strings"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/pkgfmt"
	"gdrstack/pipeline/internal/pkgfmt/deb"
)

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

// Promote adds the chosen packages of another repository, with those of its packages that they require by name
// and that this one lacks. Their SBOMs and sources come along.
func (r *Repo) Promote(ctx context.Context, source *Repo, filter Filter, opt Options) (Change, error) {
	return r.copyFrom(ctx, "promote", []*Repo{source}, opt, func(ctx context.Context, tx *transaction, states []*state) error {
		s := states[0]
		chosen, err := s.choose(filter)
		if err == nil && len(filter.Patterns) > 0 {
			chosen, err = tx.withRequired(ctx, s, chosen)
		}
		if err != nil {
			return err
		}
		for _, suite := range s.Suites {
			if slices.ContainsFunc(chosen, func(r *record) bool { return r.area() == suite.area() }) {
				tx.arches.add(suite.area(), suite.Arches...)
			}
		}
		if err := tx.copyExtrasOf(ctx, s, chosen); err != nil {
			return err
		}
		tx.warnOfOutranked(chosen)
		_, err = tx.add(ctx, s.candidates(chosen))
		return err
	})
}

// choose returns the packages that a filter chooses, and refuses a pattern that chooses none.
func (s *state) choose(filter Filter) ([]*record, error) {
	const fix = "`gdrstack repo list` shows its packages"
	available, byName := s.copyable(), map[string][]*record{}
	for _, r := range available {
		byName[r.Name] = append(byName[r.Name], r)
	}
	matched := map[*record]bool{}
	for _, pattern := range filter.Patterns {
		among, found := available, false
		if name, _, _ := strings.Cut(pattern, "="); !strings.ContainsAny(name, `*?[\`) {
			among = byName[name]
		}
		one := Filter{filter.Distro, []string{pattern}}
		for _, r := range among {
			if one.Matches(r.Package) {
				matched[r], found = true, true
			}
		}
		if !found {
			return nil, diag.Usage("no package in %s matches %q", s.repo, pattern).WithFix(fix)
		}
	}
	chosen := slices.DeleteFunc(available, func(r *record) bool {
		return !matched[r] && (len(filter.Patterns) > 0 || !filter.Matches(r.Package))
	})
	if len(chosen) == 0 {
		return nil, diag.Usage("%s has no package to promote", s.repo).WithFix(fix)
	}
	return chosen, nil
}

// A promotion finds what the chosen packages require.
type promotion struct {
	tx               *transaction
	source           *state
	offered, present shelf
	taken            map[*record]bool
	// provided holds the names that a package provides, once it has been read.
	provided map[*record][]pkgfmt.Relation
}

// withRequired adds the source's newest package for each requirement that neither the chosen ones nor this
// repository meet.
func (tx *transaction) withRequired(ctx context.Context, s *state, chosen []*record) ([]*record, error) {
	p := promotion{tx, s, shelve(s.copyable()), shelve(tx.base.listed()), map[*record]bool{}, map[*record][]pkgfmt.Relation{}}
	for _, r := range chosen {
		p.taken[r] = true
	}
	for i := 0; i < len(chosen); i++ {
		pkg, err := tx.readPackage(ctx, s.fileRef(chosen[i]), chosen[i].SHA256)
		if err != nil {
			return nil, err
		}
		where, needs := chosen[i].area(), pkg.Needs()
		for _, arch := range s.archesOf(chosen[i]) {
			for _, need := range needs {
				lacking, err := p.lacking(ctx, where, arch, need, p.virtualsOf(where, need, needs))
				if err != nil {
					return nil, err
				} else if lacking != nil {
					chosen, p.taken[lacking] = append(chosen, lacking), true
				}
			}
		}
	}
	return chosen, nil
}

// virtualsOf returns the requirements that narrow one on a package, such as that on a set of its symbols. They
// are named after the package, and are no package themselves.
func (p promotion) virtualsOf(where area, need pkgfmt.Relation, needs []pkgfmt.Relation) (names []string) {
	for _, other := range needs {
		id := packageID{area: where, name: other.Name}
		if strings.HasPrefix(other.Name, need.Name+"-") && p.offered[id] == nil && p.present[id] == nil {
			names = append(names, other.Name)
		}
	}
	return names
}

// lacking returns the package to add for a requirement, or nil if it is met or the source cannot meet it.
func (p promotion) lacking(ctx context.Context, where area, arch string, need pkgfmt.Relation, virtuals []string) (*record, error) {
	offered := p.offered.meeting(where, need)
	for _, place := range []struct {
		holder    *state
		versions  []*record
		onlyTaken bool
	}{{p.source, offered, true}, {p.tx.base, p.present.meeting(where, need), false}, {p.source, offered, false}} {
		for _, r := range slices.Backward(place.versions) {
			if !r.belongsIn(arch) || place.onlyTaken && !p.taken[r] {
				continue
			}
			if fits, err := p.provides(ctx, place.holder, r, virtuals); err != nil || fits && (p.taken[r] || place.holder != p.source) {
				return nil, err
			} else if fits {
				return r, nil
			}
		}
	}
	if len(virtuals) > 0 { // Something else must provide them.
		return p.lacking(ctx, where, arch, need, nil)
	}
	return nil, nil
}

func (p promotion) provides(ctx context.Context, holder *state, r *record, names []string) (bool, error) {
	if _, isRead := p.provided[r]; !isRead && len(names) > 0 {
		pkg, err := p.tx.readPackage(ctx, holder.fileRef(r), r.SHA256)
		if err != nil {
			return false, err
		}
		if pkg.RPM != nil {
			p.provided[r] = pkg.RPM.Provides
		} else {
			p.provided[r], _ = deb.ParseRelations(pkg.Control.Get("Provides")) // A malformed one provides nothing.
		}
	}
	return !slices.ContainsFunc(names, func(name string) bool {
		return !slices.ContainsFunc(p.provided[r], func(provided pkgfmt.Relation) bool { return provided.Name == name })
	}), nil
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

// A shelf holds the versions of each name in each area, oldest first. Its keys have no architecture.
type shelf map[packageID][]*record

// shelve takes records in the catalog's order.
func shelve(records []*record) shelf {
	byName := shelf{}
	for _, r := range records {
		id := packageID{area: r.area(), name: r.Name}
		byName[id] = append(byName[id], r)
	}
	return byName
}

// meeting returns the packages that meet a requirement, oldest first.
func (s shelf) meeting(where area, need pkgfmt.Relation) []*record {
	versions := s[packageID{area: where, name: need.Name}]
	if need.Op == "" {
		return versions
	}
	// The older versions end at equal, and the newer ones start at newer.
	equal := sort.Search(len(versions), func(i int) bool { return versions[i].compareTo(need.Version) >= 0 })
	newer := sort.Search(len(versions), func(i int) bool { return versions[i].compareTo(need.Version) > 0 })
	return map[string][]*record{"<": versions[:equal], "<=": versions[:newer], "=": versions[equal:newer],
		">=": versions[equal:], ">": versions[newer:]}[need.Op]
}

// compareTo orders a package against the version in a requirement.
func (r *record) compareTo(required string) int {
	version := r.Version
	// In rpm, a requirement that names no release is met by any.
	if _, _, release := pkgfmt.SplitVersion(required); release == "" && r.Format == pkgfmt.RPM {
		version = version[:max(0, strings.LastIndexByte(version, '-'))]
	}
	return pkgfmt.CompareVersions(r.Format, version, required)
}
