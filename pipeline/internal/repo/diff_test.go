package repo

import (
	"fmt"
	"slices"
	"testing"

	"gdrstack/pipeline/internal/pkgfmt"
	"gdrstack/pipeline/internal/testkit/repotest"
	"gdrstack/pipeline/internal/testkit/testenv"
)

func TestDiffPairsWhatNodesAreOffered(t *testing.T) {
	s := newSite(t)
	for i, reason := range []string{"first release", "a change in: source", "a change in: recipe"} {
		pkg := tool("1")
		pkg.Release, pkg.Stamp = fmt.Sprint(i+1), pkgfmt.Stamp{Reason: reason, Inputs: "abc"}
		s.add(pkg, repotest.Package("same", "1", ""), repotest.Package(fmt.Sprint("new", i), "1", ""))
	}
	other := newSite(t)
	other.add(repotest.Package("same", "1", "other bytes"))
	for _, test := range []struct {
		from     *site
		old, new Point
		want     string
	}{
		{s, "@1", "", "tool 1-1 1-3 [a change in: source a change in: recipe]"},
		{s, "@2", "@3", "tool 1-2 1-3 [a change in: recipe]"},
		{s, "@3", "@1", "tool 1-3 1-1 []"},
		{other, "", "", "same 1-1 1-1 []"},
	} {
		diff, err := Diff(t.Context(), test.from.Repo, test.old, s.Repo, test.new)
		testenv.Must(t, err)
		var got []string
		for _, pair := range diff.Changed {
			got = append(got, fmt.Sprint(pair.New.Name, " ", pair.Old.Version, " ", pair.New.Version, " ", pair.Reasons))
		}
		if !slices.Equal(got, []string{test.want, test.want}) {
			t.Errorf("from %q to %q: got %q, want %q for the deb and the rpm", test.old, test.new, got, test.want)
		}
	}
}
