package formats

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gdrstack/pipeline/internal/pkgfmt/sign"
	"gdrstack/pipeline/internal/testkit/fixture"
	"gdrstack/pipeline/internal/testkit/repotest"
	"gdrstack/pipeline/internal/testkit/testenv"
)

const (
	builtRepo     = "site/out/repo"
	publishedRepo = "published"
	publishedURL  = "https://packages.example.org/tiny"
)

type change struct {
	Added, Removed []struct{ Name, Version string }
	Written        bool
	Revision       int
}

// repo returns the arguments of a repo command for a repository of the workspace.
func (w *workspace) repo(dir string, args ...string) []string {
	return append([]string{"repo", "--repo", w.path(dir)}, args...)
}

func (w *workspace) wantChange(added, removed int, args ...string) {
	w.t.Helper()
	if got := runJSON[change](w, w.repo(publishedRepo, args...)...); len(got.Added) != added || len(got.Removed) != removed {
		w.t.Fatalf("repo %s: %+v, want %d added and %d removed", strings.Join(args, " "), got, added, removed)
	}
}

// installFrom has real apt and dnf check a directory's signatures and install hello. below is "", or a snapshot's place.
func (w *workspace) installFrom(dir, below, want string) {
	w.t.Helper()
	address := fixture.Files(w.t, w.path(dir))
	for _, node := range repotest.Nodes(w.t) {
		node.Use("tiny-debian12", func(file string) string {
			return strings.ReplaceAll(w.read(filepath.Join(dir, below, file)), publishedURL, address)
		}).Install("hello", want)
	}
}

func TestRepositoriesPassCheckAndListTheSame(t *testing.T) {
	w := newWorkspace(t)
	for _, dir := range []string{builtRepo, publishedRepo, publishedRepo + "/snapshots/week-1"} {
		w.run(w.repo(dir, "check", "--trust", w.path(builtRepo+"/signing.pub"))...)
	}
	for expected, args := range map[string][]string{
		"built-list.json":     w.repo(builtRepo, "list"),
		"list.json":           w.repo(publishedRepo, "list"),
		"list-at-4.json":      w.repo(publishedRepo, "list", "--at", "@4", "hello*"),
		"list-at-week-1.json": w.repo(publishedRepo, "list", "--at", "week-1", "hello*"),
		"history.json":        w.repo(publishedRepo, "history"),
		"keys.json":           w.repo(publishedRepo, "key", "list"),
	} {
		if got := w.run(append(args, "--json")...).stdout; got != w.read("expected/"+expected) {
			t.Errorf("the output differs from expected/%s:\n%s", expected, got)
		}
	}
}

func TestARepositoryKnowsThePackagesThatItHas(t *testing.T) {
	w := newWorkspace(t)
	built, err := filepath.Glob(w.path("site/out/packages/debian12/*"))
	testenv.Must(t, err)
	// The other signer's file has a hash that the catalog never saw, so only its content can identify it.
	files := append(built, w.path("packages/hello-2.0.deb"), w.path("packages/hello-2.0.rpm"), w.path("packages/hello-2.0-other-signer.rpm"))
	if got := runJSON[change](w, w.repo(publishedRepo, append([]string{"add", "--distro", "debian12"}, files...)...)...); got.Written {
		t.Errorf("adding the same packages wrote %+v", got)
	}
	if got := runJSON[change](w, w.repo(builtRepo, "publish", w.path(publishedRepo))...); got.Written {
		t.Errorf("publishing the same build wrote %+v", got)
	}
	// 3.0 was rolled back, and its name and version stay taken.
	for _, other := range repotest.Write(t, repotest.Package("hello", "3.0", "other bytes")) {
		refusal := w.exits(2, w.repo(publishedRepo, "add", "--distro", "debian12", other)...)
		wantText(t, refusal.stderr, "was already published", "with other bytes")
	}
}

// changeThroughHistory adds hello 4.0, goes back to the snapshot, and then to the revision that had 3.0.
func (w *workspace) changeThroughHistory() {
	w.t.Helper()
	newer := repotest.Write(w.t, repotest.Package("hello", "4.0", "hello 4.0"))
	w.wantChange(2, 0, append([]string{"add", "--distro", "debian12"}, newer...)...)
	w.wantChange(0, 4, "rollback", "week-1")
	w.wantChange(4, 0, "rollback", "@4")
	w.wantChange(0, 0, "snapshot", "week-2")
}

func TestARepositoryTakesWritesAndIsPublished(t *testing.T) {
	w := newWorkspace(t)
	keys := w.read(publishedRepo + "/signing.pub")
	w.changeThroughHistory()
	w.run(w.repo(publishedRepo, "publish", "--url", publishedURL, w.path("mirror"))...)
	for _, dir := range []string{publishedRepo, "mirror"} {
		w.run(w.repo(dir, "check")...)
		history := runJSON[struct{ Snapshots []struct{ Name string } }](w, w.repo(dir, "history")...)
		if !slices.Equal(history.Snapshots, []struct{ Name string }{{"week-1"}, {"week-2"}}) {
			t.Errorf("%s has the snapshots %v", dir, history.Snapshots)
		}
	}
	if w.read(publishedRepo+"/signing.pub") != keys {
		t.Error("the keys that nodes trust changed")
	}

	t.Run("real apt and dnf read the result", func(t *testing.T) {
		w := *w
		w.t = t
		w.installFrom(publishedRepo, "", "hello 3.0")
		w.installFrom("mirror", "", "hello 3.0")
		w.installFrom("mirror", "snapshots/week-1", "hello 1.0")
	})
}

func TestTheSigningKeyLoadsAndNothingExpires(t *testing.T) {
	w := newWorkspace(t)
	key, err := sign.Load(w.path("test-only-signing.key"), nil)
	testenv.Must(t, err)
	if key.Fingerprint() != w.lock().Key {
		t.Errorf("the key's fingerprint is %s, and the lock has %s", key.Fingerprint(), w.lock().Key)
	}
	keys, err := sign.ParseKeyring([]byte(w.read(publishedRepo + "/signing.pub")))
	testenv.Must(t, err)
	if len(keys) != 2 || !keys[0].Expires().IsZero() || !keys[1].Expires().IsZero() {
		t.Errorf("want two keys that never expire, got %v", keys)
	}
	if release := w.read(publishedRepo + "/apt/dists/debian12/Release"); strings.Contains(release, "Valid-Until") {
		t.Errorf("the repository expires:\n%s", release)
	}
}
