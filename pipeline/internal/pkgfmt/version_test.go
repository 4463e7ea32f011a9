package pkgfmt

import (
	"fmt"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"gdrstack/pipeline/internal/pkgfmt/deb"
	"gdrstack/pipeline/internal/pkgfmt/rpm"
	"gdrstack/pipeline/internal/testkit/testenv"
)

// versions draws from few pieces, so that many pairs share a long prefix.
func versions(count int, pieces ...string) []string {
	random := rand.New(rand.NewPCG(1, 2))
	part := func() string {
		text := []string{"1", "01", "2"}[random.IntN(3)]
		for range random.IntN(4) {
			text += pieces[random.IntN(len(pieces))]
		}
		return text
	}
	all := make([]string, count)
	for i := range all {
		all[i] = []string{"", "", "", "0:", "1:", "10:"}[random.IntN(6)] + part()
		if random.IntN(4) > 0 {
			all[i] += "-" + part()
		}
	}
	return all
}

func TestRPMAgreesOnEveryPair(t *testing.T) {
	testenv.Need(t, "rpm")
	all := versions(250, ".", "_", "+", "~", "^", "0", "1", "10", "a", "B", "rc", "99999999999999999999")
	script := filepath.Join(t.TempDir(), "compare.lua")
	testenv.WriteFile(t, script, fmt.Sprintf(`local all = {"%s"}
for _, a in ipairs(all) do for _, b in ipairs(all) do io.write(rpm.vercmp(a, b), "\n") end end`, strings.Join(all, `","`)))
	answers := strings.Fields(testenv.Run(t, "rpm", "--eval", fmt.Sprintf("%%{lua: dofile(%q)}", script)))
	if len(answers) != len(all)*len(all) {
		t.Fatalf("rpm gave %d answers", len(answers))
	}
	for i, want := range answers {
		a, b := all[i/len(all)], all[i%len(all)]
		if got := strconv.Itoa(rpm.Compare(a, b)); got != want {
			t.Fatalf("rpm.Compare(%q, %q) = %s; rpm says %s", a, b, got, want)
		}
	}
}

// If dpkg agrees on the neighbours of a sorted list, it agrees on every pair in it.
func TestDpkgAgreesOnTheOrder(t *testing.T) {
	testenv.Need(t, "dpkg")
	all := versions(400, ".", "+", "~", "0", "1", "10", "a", "B", "rc", "99999999999999999999")
	all = append(all, "1", "1-0", "1-1-1", "1-1-2", "1:1:1-1")
	slices.SortFunc(all, deb.Compare)
	for i := 1; i < len(all); i++ {
		a, b := all[i-1], all[i]
		relation := map[int]string{-1: "lt", 0: "eq"}[deb.Compare(a, b)]
		if output, err := exec.Command("dpkg", "--compare-versions", a, relation, b).CombinedOutput(); err != nil {
			t.Errorf("dpkg denies %s %s %s: %v %s", a, relation, b, err, output)
		}
	}
}

func FuzzOrderIsAntisymmetric(f *testing.F) {
	f.Add("1:2.0~rc1-1", "2.0^git-1.el9")
	f.Fuzz(func(t *testing.T, a, b string) {
		for _, compare := range []func(a, b string) int{deb.Compare, rpm.Compare} {
			if compare(a, b) != -compare(b, a) || compare(a, a) != 0 {
				t.Errorf("%q and %q have no order", a, b)
			}
		}
	})
}
