package cond

import (
	"cmp"
	"strings"
	"testing"

	"gdrstack/pipeline/internal/testkit/testenv"
)

// Whatever parses obeys the laws of logic, and means the same when it is named and used in another condition.
func FuzzLogic(f *testing.F) {
	f.Add("not (cuda and driver < ${floor}) or kernel ~ *-nvidia* or distro in (a, ${b})", "gpu_arch has 90 and version >= 1.18", "12.8")
	f.Fuzz(func(t *testing.T, first, second, unknown string) {
		values := lookupFunc(func(name string) string { return cmp.Or(cell[name], unknown) })
		var a, b Expr
		var errA, errB error
		testenv.Allocates(t, 8<<20+100*len(first+second), func() {
			a, errA = Parse(first)
			b, errB = Parse(second)
		})
		// Brackets around a condition at its limits would take it past them.
		if errA != nil || errB != nil || len(first+second) > maxLength/2 || strings.Count(first+second, "(")+strings.Count(first+second, "not") > maxNesting/2 {
			return
		}
		x, y := a.Holds(values), b.Holds(values)
		for form, want := range map[string]bool{"a and b": x && y, "a or b": x || y, "not a or b": !x || y, "not (a or b)": !x && !y} {
			written := strings.NewReplacer("and", "and", "a", "("+first+")", "b", "("+second+")").Replace(form)
			if expr, err := Parse(written); err != nil || expr.Holds(values) != want {
				t.Errorf("%q: want %v; %v", written, want, err)
			}
			named, err := Parse(form)
			testenv.Must(t, err)
			named, err = named.Inline(func(name string) (Expr, bool) { return map[string]Expr{"a": a, "b": b}[name], true })
			if err != nil || named.Holds(values) != want {
				t.Errorf("%q, with a: %q and b: %q: want %v; %v", form, first, second, want, err)
			}
		}
	})
}
