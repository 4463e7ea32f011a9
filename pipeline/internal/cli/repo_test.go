package cli

import (
	"strings"
	"testing"

	"gdrstack/pipeline/internal/pkgfmt/sign"
	"gdrstack/pipeline/internal/testkit/repotest"
)

func TestAProtectedKeySignsAndSnapshotsTravel(t *testing.T) {
	one, two := repotest.Write(t, repotest.Package("tool", "1", "one")), repotest.Write(t, repotest.Package("tool", "2", "two"))
	t.Chdir(t.TempDir())
	t.Setenv(sign.KeyVariable, "")
	t.Setenv(sign.PassphraseVariable, "open sesame")
	run := func(line string, files ...string) printed {
		return runLine(t, append(strings.Fields(line), files...)...)
	}

	run("keygen --out keys").expect(t, 0)
	run("repo add --repo r --key keys/signing.key --distro os1 --name site", one...).expect(t, 0, "+ tool 1-1 (all deb, os1)")
	t.Setenv(sign.KeyVariable, repotest.Read(t, "keys/signing.key"))
	run("repo snapshot --repo r first").expect(t, 0, "/r/snapshots/first/site-os1.sources")
	run("repo add --repo r --distro os1", two...).expect(t, 0, "+ tool 2-1")

	run("repo promote --repo stable --from r/snapshots/first").expect(t, 0, "+ tool 1-1")
	run("repo diff --repo r @2 ./stable").expect(t, 0, "- tool 2-1")
	run("repo publish --repo r --url https://packages.example.org www").expect(t, 0, "written")
	run("repo history --repo www --json").expect(t, 0, "https://packages.example.org/snapshots/first")

	run("repo rollback --repo r").expect(t, 0, "- tool 2-1")
	run("repo prune --repo r --grace 0 --dry-run").expect(t, 0, "delete apt/pool/os1/tool_2-1_all.deb")
	run("repo prune --repo r --grace 7d --dry-run").expect(t, 0, "delete 0 files")
}
