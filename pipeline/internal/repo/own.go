package repo

import (
	"regexp"
	"slices"
	"strings"

	"gdrstack/pipeline/internal/pkgfmt"
	"gdrstack/pipeline/internal/pkgfmt/rpm"
)

// own tells the requirements that are for this repository to meet.
type own struct {
	// packages are the names that it, or a source of the write, has ever had. One is false if it is
	// unlisted and no build's, since a site drops a backport once the distro has caught up.
	packages map[string]bool
	// prefixes start the names of a stack's packages.
	prefixes []string
}

func ownNames(a area, catalogs ...*catalog) own {
	o := own{packages: map[string]bool{}}
	for _, c := range catalogs {
		o.prefixes = append(o.prefixes, c.Name+"-")
		for _, r := range c.Packages {
			if r.area() == a && r.Arch != rpm.SourceArch {
				name := r.key()
				o.packages[name] = o.packages[name] || r.listed() || strings.HasSuffix(r.Version, "."+r.Distro)
			}
		}
	}
	return o
}

// symbolsName is what a build's library package provides for the packages that were linked against it.
var symbolsName = regexp.MustCompile(`-symbols-[0-9a-f]{12}$`)

// has also knows a build's package that was never here, by its release or its symbols.
func (o own) has(by *unit, need pkgfmt.Relation) bool {
	first, _, _ := strings.Cut(by.Name, "-")
	isSibling := by.Inputs != "" && strings.HasPrefix(need.Name, first+"-") || o.sharePrefix(by, need)
	return o.packages[need.Name] || symbolsName.MatchString(need.Name) || isSibling && strings.HasSuffix(need.Version, "."+by.Distro)
}

// mayHave also guesses by names, which a vendor or the distro may share. That is cause for a warning only.
func (o own) mayHave(by *unit, need pkgfmt.Relation) bool {
	_, once := o.packages[need.Name]
	return once || o.sharePrefix(by, need) || o.has(by, need)
}

func (o own) sharePrefix(by *unit, need pkgfmt.Relation) bool {
	return slices.ContainsFunc(o.prefixes, func(prefix string) bool {
		return strings.HasPrefix(by.Name, prefix) && strings.HasPrefix(need.Name, prefix)
	})
}

// doubts returns why some packages cannot be installed, if the guesses of mayHave are right.
func (o own) doubts(p *pool, units []*unit) map[*unit]string {
	guessed := slices.DeleteFunc(slices.Clone(units), func(u *unit) bool {
		return !slices.ContainsFunc(u.related().Needs, func(need pkgfmt.Relation) bool {
			return slices.ContainsFunc(need.Choices(), func(choice pkgfmt.Relation) bool { return !o.has(u, choice) && o.mayHave(u, choice) })
		})
	})
	guessing := *p
	guessing.isOurs = o.mayHave
	for _, u := range guessed {
		u.resolves = false
	}
	return guessing.unresolved(guessed)
}
