package render

import (
	"slices"
	"strings"
	"testing"
)

func TestExcerptShowsTheCause(t *testing.T) {
	noise := strings.Repeat("  CC       other.lo\n", 200)
	const unwinding = "make[2]: *** [Makefile:9: a.lo] Error 1\nmake[2]: Leaving directory '/build/src'\nmake: *** [Makefile:1: all] Error 2\n"
	for name, c := range map[string]struct{ log, want string }{
		"a compile error far from the end": {"a.c:3:1: error: 'x' undeclared\n" + noise + unwinding, "a.c:3:1: error: 'x' undeclared"},
		"a link error":                     {noise + "ld: a.o: undefined reference to `cuInit'\ncollect2: error: ld returned 1\n" + unwinding, "ld: a.o: undefined reference to `cuInit'"},
		"configure":                        {"checking for error.h... yes\nconfigure: error: UCX not found\n", "configure: error: UCX not found"},
		"not an earlier phase's":           {"\n==> configure\nconftest.c:1: error: expected\n==> make\nb.c:1: error: real\n", "b.c:1: error: real"},
		"not upstream's own arrows":        {"==> make\nc.c:1: error: first\n==> Upstream says so\n", "c.c:1: error: first"},
		"not a file called error":          {"  CC       error.lo\ngcc -Werror -c error.c\nE: Unable to locate package x\n", "E: Unable to locate package x"},
		"an unmet dependency":              {"The following packages have unmet dependencies:\n a : Depends: b but it is not installable\nE: Unable to correct problems\n", " a : Depends: b but it is not installable"},
		"else the end, without make's":     {"something odd\n" + unwinding, "something odd"},
	} {
		got := Excerpt(c.log)
		if len(got) == 0 || got[0] != c.want || slices.ContainsFunc(got, func(line string) bool { return strings.HasPrefix(line, "make") }) {
			t.Errorf("%s: got %q, want it to start with %q", name, got, c.want)
		}
	}
}
