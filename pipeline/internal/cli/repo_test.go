package cli

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"gdrstack/pipeline/internal/pkgfmt/sign"
	"gdrstack/pipeline/internal/testkit/repotest"
	"gdrstack/pipeline/internal/testkit/testenv"
)

func TestRepoCommands(t *testing.T) {
	files := map[string][]string{}
	for name, version := range map[string]string{"ONE": "1", "CLASH": "1", "TWO": "2"} {
		files[name] = repotest.Write(t, repotest.Package("tool", version, name))
	}
	next := repotest.KeyDir(t, "other")
	files["NEXT.pub"], files["NEXT.key"] = []string{next + "/signing.pub"}, []string{next + "/signing.key"}
	t.Chdir(t.TempDir())
	t.Setenv(sign.KeyVariable, "")
	t.Setenv(sign.PassphraseVariable, "open sesame")
	run := func(line string, wantCode int, want string) {
		t.Helper()
		var args []string
		for _, word := range strings.Fields(line) {
			if files[word] == nil {
				args = append(args, word)
			}
			args = append(args, files[word]...)
		}
		var stdout, stderr strings.Builder
		code := Run(t.Context(), args, &stdout, &stderr)
		if output := stdout.String() + stderr.String(); code != wantCode || !strings.Contains(output, want) {
			t.Fatalf("%s: exit %d, want %d and %q:\n%s", line, code, wantCode, want, output)
		}
		if strings.Contains(line, "--json") && !json.Valid([]byte(stdout.String())) {
			t.Fatalf("%s printed no JSON:\n%s", line, &stdout)
		}
	}
	run("keygen", 2, "--out DIR")
	run("keygen --out keys --json", 0, `"fingerprint"`)
	run("keygen --out keys", 2, "already there")
	run("repo check --repo r", 2, "no repository here")
	run("repo add --repo r --distro os1 ONE", 2, "no signing key")
	run("repo add --repo r --key keys/signing.key ONE", 2, "distro")
	run("repo add --repo . --key keys/signing.key --distro os1 ONE", 2, "inside the repository")
	run("repo add --repo r --key keys/signing.key --distro os1 --name site ONE", 0, "+ tool 1-1 (all deb, os1)")
	run("repo ad", 2, "unknown command")

	t.Setenv(sign.KeyVariable, repotest.Read(t, "keys/signing.key"))
	run("repo add --repo r --distro os1 ONE", 0, "nothing changed")
	run("repo add --repo r --distro os1 CLASH", 2, "other bytes")
	run("repo snapshot --repo r first", 0, "/r/snapshots/first/site-os1.sources")
	run("repo add --repo r --distro os1 TWO --json", 0, `"revision": 2`)
	run("repo list --repo r tool=2*", 0, "ARCH\nos1     deb     tool  2-1 ")
	run("repo list --repo r absent --json", 0, `"packages": []`)
	run("repo diff --repo r first", 0, "+ tool 2-1")
	run("repo history --repo r", 0, "first")
	run("repo promote --repo stable --from r/snapshots/first", 0, "+ tool 1-1")
	run("repo diff --repo r @2 ./stable", 0, "- tool 2-1")
	run("repo merge --repo stable r", 0, "+ tool 2-1")
	run("repo publish --repo r --url https://packages.example.org www", 0, "written")
	run("repo history --repo www --json", 0, "https://packages.example.org/snapshots/first")
	run("repo rollback --repo r", 0, "- tool 2-1")
	run("repo prune --repo r --grace 0 --dry-run", 0, "delete apt/pool/os1/tool_2-1_all.deb")
	run("repo prune --repo r --grace 7d --dry-run", 0, "delete 0 files")
	run("repo prune --repo r --dry-run", 0, "delete 0 files")
	run("repo prune --help", 0, "(default 7d)")
	run("repo prune --repo r --grace 7", 2, "such as 30d")
	run("repo prune --repo r --keep 0", 2, "1 or more")
	run("repo prune --repo r --grace 0", 0, "deleted")
	run("repo snapshot --repo r --delete first", 0, "deleted")
	run("repo release --repo www", 0, "+ site-release 1-1.os1")
	run("repo key announce --repo www NEXT.pub", 0, "+ site-release 2-1.os1")
	run("repo key switch --repo www NEXT.key", 0, "written")
	run("repo key list --repo www", 0, repotest.Key(t, "other").Fingerprint()+"  signs")
	run("repo key retire --repo www --key NEXT.key ABCD", 2, "has no key")
	run("repo check --repo www --trust NEXT.pub", 0, "ok: 6 packages")
	run("repo serve --repo www --listen 8080", 2, "HOST:PORT")
	testenv.Must(t, os.Remove("r/apt/pool/os1/tool_1-1_all.deb"))
	run("repo check --repo r --json", 1, `"message": "missing"`)
}
