package repo

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gdrstack/pipeline/internal/pkgfmt"
	"gdrstack/pipeline/internal/testkit/repotest"
)

func TestAShelfFindsWhatAScanDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 500 {
		format := []pkgfmt.Format{pkgfmt.Deb, pkgfmt.RPM}[random.IntN(2)]
		version := func() string {
			return []string{"", "1:"}[random.IntN(5)/4] + []string{"1", "1.0", "2~rc", "2", "10"}[random.IntN(5)]
		}
		var records []*record
		for range random.IntN(20) {
			records = append(records, &record{Package: Package{Format: format, Name: fmt.Sprint("lib", random.IntN(2)),
				Version: fmt.Sprint(version(), "-", random.IntN(3))}})
		}
		slices.SortFunc(records, func(a, b *record) int { return comparePackages(a.Package, b.Package) })
		need := pkgfmt.Relation{Name: "lib0", Op: []string{"", "<", "<=", "=", ">=", ">"}[random.IntN(6)], Version: version() + []string{"", "-1"}[random.IntN(2)]}
		want := slices.DeleteFunc(slices.Clone(records), func(r *record) bool {
			return r.Name != need.Name || need.Op != "" && !strings.Contains(need.Op, []string{"<", "=", ">"}[r.compareTo(need.Version)+1])
		})
		if got := shelve(records).meeting(area{format: format}, need); !slices.Equal(got, want) {
			t.Fatalf("%+v: got %v, want %v", need, packagesOf(got), packagesOf(want))
		}
	}
}

func TestPromoteBringsTheReleaseThatHasTheSymbols(t *testing.T) {
	library := func(version, symbols string) pkgfmt.Package {
		pkg := repotest.Package("lib", version, version)
		pkg.Provides = []pkgfmt.Relation{{Name: "lib-symbols-" + symbols}}
		return pkg
	}
	program := tool("1")
	program.Depends = []pkgfmt.Relation{{Name: "lib", Op: ">=", Version: "1"}, {Name: "lib-symbols-a"}}
	source, stable := newSite(t), newSite(t)
	source.add(library("1", "a"), library("2", "a"), library("3", "b"), library("4", "b"), program)
	stable.add(library("3", "b"))
	stable.must(stable.Promote(t.Context(), source.Repo, Filter{Patterns: []string{"tool"}}, stable.opt))
	stable.holds("lib=2", "lib=3", "tool=1")
}
