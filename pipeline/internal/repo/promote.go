package repo

import (
	"context"
	"path"
	"slices"
	"strings"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/pkgfmt"
	"gdrstack/pipeline/internal/pkgfmt/pkgfile"
	"gdrstack/pipeline/internal/pkgfmt/pkgver"
)

// A Filter chooses packages. Its zero value chooses all.
type Filter struct {
	Distro string
	// Patterns are NAME or NAME=VERSION, each with shell wildcards.
	Patterns []string
}

// Matches reports whether the filter chooses a package.
func (f Filter) Matches(pkg Package) bool {
	return (f.Distro == "" || f.Distro == pkg.Distro) && (len(f.Patterns) == 0 || slices.ContainsFunc(f.Patterns, func(pattern string) bool {
		name, version, hasVersion := strings.Cut(pattern, "=")
		nameMatches, _ := path.Match(name, pkg.Name)
		versionMatches, _ := path.Match(version, pkg.Version)
		return nameMatches && (versionMatches || !hasVersion)
	}))
}

// Promote adds the chosen packages of another repository, with those of its
// packages that they require by name and that this one lacks.
func (r *Repo) Promote(ctx context.Context, source *Repo, filter Filter, opt Options) (Change, error) {
	return r.copyFrom(ctx, "promote", []*Repo{source}, opt, func(ctx context.Context, d *draft, states []*state) error {
		s := states[0]
		available := s.portable()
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
		present, newestFirst := d.next.listed(), slices.Clone(available)
		slices.Reverse(newestFirst)
		for i := 0; i < len(chosen) && len(filter.Patterns) > 0; i++ {
			pkg, err := d.readPackage(ctx, s.origin(chosen[i]), chosen[i].SHA256)
			if err != nil {
				return err
			}
			for _, need := range pkg.Needs() {
				for _, arch := range s.archesOf(chosen[i]) {
					meets := func(r *record) bool { return r.area() == chosen[i].area() && r.serves(arch) && r.meets(need) }
					if slices.ContainsFunc(chosen, meets) || slices.ContainsFunc(present, meets) {
						continue
					}
					if newest := slices.IndexFunc(newestFirst, meets); newest >= 0 {
						chosen = append(chosen, newestFirst[newest])
					}
				}
			}
		}
		for _, suite := range s.Suites {
			if slices.ContainsFunc(chosen, func(r *record) bool { return r.area() == suite.area() }) {
				d.arches.add(suite.area(), suite.Arches...)
			}
		}
		_, err := d.admit(ctx, s.offers(chosen))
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
	return slices.DeleteFunc(arches, func(arch string) bool { return !r.serves(arch) })
}

func (r *record) meets(need pkgfile.Relation) bool {
	if r.Name != need.Name {
		return false
	}
	version := r.Version
	// In rpm, a requirement that names no release is met by any.
	if _, _, wanted := pkgver.Split(need.Version); wanted == "" && r.Format == pkgfmt.RPM {
		version = version[:max(0, strings.LastIndexByte(version, '-'))]
	}
	order := compareVersions(r.Format, version, need.Version)
	return need.Op == "" || strings.Contains(need.Op, []string{"<", "=", ">"}[order+1])
}
