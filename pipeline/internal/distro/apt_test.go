package distro

import (
	"os"
	"strings"
	"testing"

	"gdrstack/pipeline/internal/testenv"
)

func TestMoveMirrorMovesTheSecurityArchiveToo(t *testing.T) {
	const own = "http://example.org/debian"
	for security, want := range map[string]string{
		"":                    "URIs: http://m/a&b\nURIs: http://m/a&b-security\n",
		own + "/our-security": "URIs: http://m/a&b\nURIs: " + own + "/our-security\n",
	} {
		dir := t.TempDir()
		testenv.WriteFile(t, dir+"/sources.list.d/debian.sources", "URIs: "+own+"\nURIs: "+own+"-security\n")
		testenv.Run(t, "sh", "-euc", strings.ReplaceAll(MoveMirror(own, "http://m/a&b", security), "/etc/apt", dir))
		got, err := os.ReadFile(dir + "/sources.list.d/debian.sources")
		if err != nil || string(got) != want {
			t.Errorf("with security at %q: got %q, %v; want %q", security, got, err, want)
		}
	}
}
