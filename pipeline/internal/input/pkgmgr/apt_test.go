package pkgmgr

import (
	"os"
	"strings"
	"testing"

	"gdrstack/pipeline/internal/testkit/testenv"
)

func TestMoveMirrorMovesTheSecurityArchiveToo(t *testing.T) {
	const own = "http://example.org/debian"
	for _, c := range []struct{ to, security, line, want string }{
		{"http://m/a&b", "http://s", "URIs: " + own, "URIs: http://m/a&b"},
		{"http://m/a&b", "", "URIs: " + own + "-security", "URIs: http://m/a&b-security"},
		{"http://m", own + "/ours", "URIs: " + own + "-security", "URIs: " + own + "/ours"},
		{"http://m", "http://s", "deb " + own + "-security/ stable main", "deb http://s stable main"},
		{own, own + "-security-remote", "deb " + own + "-security-remote stable main", "deb " + own + "-security-remote stable main"},
	} {
		dir := t.TempDir()
		testenv.WriteFile(t, dir+"/sources.list.d/debian", c.line)
		testenv.Run(t, "sh", "-euc", strings.ReplaceAll(MoveMirror(own, c.to, c.security), "/etc/apt", dir))
		if got, err := os.ReadFile(dir + "/sources.list.d/debian"); err != nil || string(got) != c.want {
			t.Errorf("%+v: got %q, %v", c, got, err)
		}
	}
}
