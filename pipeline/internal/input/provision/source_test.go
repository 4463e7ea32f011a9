package provision

import (
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"gdrstack/pipeline/internal/base/digest"
	"gdrstack/pipeline/internal/cache"
	"gdrstack/pipeline/internal/input/project"
	"gdrstack/pipeline/internal/plan/render"
	"gdrstack/pipeline/internal/testkit/fixture"
	"gdrstack/pipeline/internal/testkit/repotest"
	"gdrstack/pipeline/internal/testkit/testenv"
)

// A site has one component, whose source is the directory specs/src.
type site struct {
	t          *testing.T
	dir, cache string
}

func newSite(t *testing.T) *site {
	s := &site{t, t.TempDir(), t.TempDir()}
	s.write("specs/src/main.c", "int main() {}\n")
	s.recipe("{name: site, dir: src}", "true")
	s.stack("")
	return s
}

func (s *site) write(name, text string) { testenv.WriteFile(s.t, filepath.Join(s.dir, name), text) }

func (s *site) shell(script string) string {
	s.t.Helper()
	key := filepath.Join(repotest.KeyDir(s.t, "main"), "signing.key")
	return testenv.Run(s.t, "sh", "-ec", `cd "$0"; key=$1; `+script, s.dir, key)
}

func (s *site) recipe(origin, script string) {
	s.write("specs/components/tool.yaml", fmt.Sprintf("format: 1\nname: tool\nsummary: A tool\nlicense: MIT\nversions: {\"1.0\": {}}\n"+
		"origins: %s\njobs:\n  - kind: library\n    script: [%q]\n", origin, script))
}

func (s *site) stack(keys string) {
	s.write("stack.yaml", "format: 1\nname: site\nmatrix: {distro: debian12}\nspecs: specs\ncomponents:\n  tool: {version: \"1.0\", "+keys+"}\n")
}

// inputs takes the source and the patches as Inputs does, with no system.
func (s *site) inputs() (*Session, *Inputs, error) {
	s.t.Helper()
	loaded, err := project.Load(filepath.Join(s.dir, "stack.yaml"))
	testenv.Must(s.t, err)
	planned, err := loaded.Plan()
	testenv.Must(s.t, err)
	store, err := cache.Open(s.cache)
	testenv.Must(s.t, err)
	s.t.Cleanup(func() { store.Close() })
	session, in := Open(loaded, Options{Cache: store}), &Inputs{Job: render.New(planned.Jobs[0], loaded.Catalog)}
	if in.Source, err = session.source(s.t.Context(), in.Job); err != nil {
		return session, in, err
	}
	in.Patches = session.patches(in.Job)
	return session, in, session.refuseSecrets(s.t.Context(), in)
}

func (s *site) source() Source {
	s.t.Helper()
	_, in, err := s.inputs()
	testenv.Must(s.t, err)
	return in.Source
}

func (s *site) refuses(parts ...string) {
	s.t.Helper()
	_, _, err := s.inputs()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			s.t.Fatalf("got %v, want an error with %q", err, part)
		}
	}
}

func eachWayToGiveADirectory(t *testing.T, test func(*testing.T, *site)) {
	for name, keys := range map[string]string{"recipe": "", "stack": "source: {path: specs/src}"} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			s.stack(keys)
			test(t, s)
		})
	}
}

func TestWhatCountsInADirectory(t *testing.T) {
	eachWayToGiveADirectory(t, func(t *testing.T, s *site) {
		s.cache = filepath.Join(s.dir, "specs/src/.cache/gdrstack")
		for _, step := range []struct {
			change string
			counts bool
		}{
			{"touch -d 2001-01-01 main.c; chmod go= main.c", false},
			{"mkdir .git .hg; echo token | tee .git/config .hg/hgrc >.git-credentials", false},
			{"mkdir -p build/out/repo; touch build/out/.gdrstack-output build/out/repo/catalog.json", false},
			{`mkdir -p old/logs; echo '{"stack": "site", "gdrstack": "0.1.0"}' >old/report.json`, false},
			{"touch build/out/mine.c", true},
			{"mkdir repo; touch repo/mine.c", true},
			{"chmod +x main.c", true},
			{"cp main.c same.c; ln -s main.c link", true},
			{"ln -sf same.c link", true},
		} {
			before := s.source().Digest
			s.shell("cd specs/src; " + step.change)
			if changed := s.source().Digest != before; changed != step.counts {
				t.Errorf("%s: the digest changed: %v", step.change, changed)
			}
		}
		// What does not count cannot reach the compiler either.
		want := "./build\n./build/out\n./build/out/mine.c\n./link\n./main.c\n./repo\n./repo/mine.c\n./same.c\n1704067200\n"
		if got := s.shell("cd " + s.source().Dir + "; find . -mindepth 1 | LC_ALL=C sort; find . -printf '%Ts\n' | uniq"); got != want {
			t.Errorf("the copy holds:\n%s", got)
		}
	})
}

func TestADirectoryWithAKeyIsRefused(t *testing.T) {
	eachWayToGiveADirectory(t, func(t *testing.T, s *site) {
		s.shell(`seq 30000 | cat - "$key" | gzip >specs/src/notes.gz`)
		s.refuses("a private key in", "specs/src/notes.gz")
	})
}

func TestTheSumOfADirectoryIsChecked(t *testing.T) {
	s, wrong := newSite(t), strings.Repeat("a", 64)
	s.stack("source: {path: specs/src}")
	right := s.source().Digest
	for _, give := range []func(sum string){
		func(sum string) { s.stack("source: {path: specs/src, sha256: " + sum + "}") },
		func(sum string) { s.stack(""); s.recipe("{name: site, dir: src, sha256: "+sum+"}", "true") },
	} {
		give(wrong)
		s.refuses(right, wrong)
		give(right)
		s.source()
	}
}

func TestTheSitesOwnFilesAreSearched(t *testing.T) {
	s := newSite(t)
	s.shell(`cp "$key" test.key; tar czf keyed.tgz specs/src test.key; mkdir .git; touch .git/config; tar czf cloned.tgz .git; diff -u /dev/null test.key >add.patch || true`)
	for keys, want := range map[string]string{
		"source: {path: keyed.tgz}":                       "keyed.tgz: test.key holds a private key",
		"source: {url: 'file://" + s.dir + "/keyed.tgz'}": "keyed.tgz: test.key holds a private key",
		"source: {path: cloned.tgz}":                      "holds version-control data",
		"patches: [add.patch]":                            "add.patch holds a private key",
	} {
		s.stack(keys)
		s.refuses("stack.yaml:6:", want)
	}
	s.stack("")
	s.recipe("{name: site, dir: src}", "echo '"+s.shell("cat test.key")+"'")
	s.refuses("tool.yaml:", "the build script of")

	// Upstream's archive may hold a key, also where the stack names a copy of it.
	s.recipe(fmt.Sprintf("{name: upstream, url: %s/keyed.tgz, sha256: %.64s}", fixture.Files(t, s.dir), s.shell("sha256sum keyed.tgz")), "true")
	s.source()
	s.stack("source: {path: keyed.tgz}")
	s.source()
}

func TestAReleasedLockKeepsItsDigestOfARecipesDirectory(t *testing.T) {
	s := newSite(t)
	released := digest.RecipeSource([]string{"main.c", digest.Bytes([]byte("int main() {}\n"))})
	s.shell("chmod +x specs/src/main.c")
	_, in, err := s.inputs()
	testenv.Must(t, err)
	counted := digest.Short(digest.Bytes([]byte(`["` + released + `"]`)))
	s.write("stack.lock", fmt.Sprintf("format: 1\ngdrstack: 0.1.0\nreleases: {%s: {release: 1, inputs: {source: %q}}}\npins: [{input: root, for: debian12/amd64, request: ab}]\n", in.ID, counted))
	for range 2 {
		session, in, err := s.inputs()
		if err != nil || in.Source.Digest != released {
			t.Fatalf("the digest is %s, want %s: %v", in.Source.Digest, released, err)
		}
		_, err = session.Ledger.Save(true)
		testenv.Must(t, err)
	}
	s.shell("mkdir specs/src/empty")
	if s.source().Digest == released {
		t.Error("a change that the released digest cannot see did not count")
	}
}

func TestABadDownloadIsNeverPinned(t *testing.T) {
	s := newSite(t)
	s.stack("source: {url: " + fixture.Files(t, s.dir) + "/tool.tar.gz}")
	for _, bad := range []string{"echo '<html>Back soon</html>'", "true", `echo '{"error": 1}'`, "tar cz specs | head -c -9", "tar c specs | head -c 512"} {
		s.shell(bad + " >tool.tar.gz")
		s.refuses("was not pinned")
	}
	if sum := s.shell("tar cz specs | tee tool.tar.gz | sha256sum"); s.source().Files[0].SHA256 != sum[:64] {
		t.Error("the good download was not pinned")
	}
}

func TestARawDownloadMustBeWhatItsNameSays(t *testing.T) {
	packages := repotest.Write(t, repotest.Package("tool", "1", "content"))
	deb, rpm := repotest.Read(t, packages[0]), repotest.Read(t, packages[1])
	for name, contents := range map[string][]string{
		"a.run":  {"#! /bin/sh\n", "Back soon\n"},
		"a.bin":  {"\x7fELF", `{"error": "maintenance"}`, `<?xml version="1.0"?><Error/>`},
		"a.json": {`{"name": 1}`},
		"a.deb":  {deb, deb[:len(deb)-9], deb[:18], "Back soon\n"},
		"a.rpm":  {rpm, rpm[:len(rpm)-9], "Back soon\n"},
	} {
		for i, content := range contents {
			blob := filepath.Join(t.TempDir(), "blob")
			testenv.WriteFile(t, blob, content)
			if err := checkDownload(blob, name, true); (err == nil) != (i == 0) {
				t.Errorf("%s with %.40q: %v", name, content, err)
			}
		}
	}
}

func TestATokenStaysOutOfTheLockAndTheCache(t *testing.T) {
	s := newSite(t)
	s.shell("tar czf tool.tgz specs")
	server := fixture.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("token") != "sesame" {
			http.Error(w, "no", http.StatusForbidden)
			return
		}
		http.FileServer(http.Dir(s.dir)).ServeHTTP(w, r)
	}))
	s.stack("source: {url: '" + server + "/tool.tgz?token=sesame'}")
	for _, edit := range []string{"true", "true", "sed -i 's/tool.tgz$/&?token=sesame/' stack.lock; grep sesame stack.lock"} {
		s.shell(edit)
		s.cache = t.TempDir()
		session, in, err := s.inputs()
		testenv.Must(t, err)
		_, err = session.SourceMounts(t.Context(), in)
		testenv.Must(t, err)
		_, err = session.Ledger.Save(true)
		testenv.Must(t, err)
		if found := s.shell("grep -rl sesame stack.lock " + s.cache + " || true"); found != "" {
			t.Errorf("the token is in %s", found)
		}
	}
	s.stack("source: {url: '" + server + "/gone.tgz?token=sesame'}")
	if _, _, err := s.inputs(); err == nil || strings.Contains(err.Error(), "sesame") || !strings.Contains(err.Error(), "gone.tgz?***: HTTP 404") {
		t.Errorf("got %v", err)
	}
}
