package output

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/base/digest"
	"gdrstack/pipeline/internal/build/pack"
	"gdrstack/pipeline/internal/cache"
	"gdrstack/pipeline/internal/input/project"
	"gdrstack/pipeline/internal/input/provision"
	"gdrstack/pipeline/internal/plan"
	"gdrstack/pipeline/internal/repo"
	"gdrstack/pipeline/internal/report"
	"gdrstack/pipeline/internal/spec"
	"gdrstack/pipeline/internal/testkit/repotest"
	"gdrstack/pipeline/internal/testkit/testenv"
)

// A site builds packages of one file each, with no compiler.
type site struct {
	t          *testing.T
	out, cache string
	notices    string
	overwrite  bool
	// only stands for --only.
	only bool
}

func newSite(t *testing.T) *site {
	return &site{t: t, out: filepath.Join(t.TempDir(), "out"), cache: t.TempDir()}
}

func (s *site) path(name string) string { return filepath.Join(s.out, name) }

func (s *site) claim() (*Dir, error) {
	s.t.Helper()
	loaded, err := project.Parse(filepath.Join(s.t.TempDir(), "stack.yaml"), []byte("{format: 1, name: site, matrix: {distro: debian12}, components: {ucx: 1.13.1}}"))
	testenv.Must(s.t, err)
	store, err := cache.Open(s.cache)
	testenv.Must(s.t, err)
	s.t.Cleanup(func() { store.Close() })
	s.notices = ""
	d := &Dir{Path: s.out, Results: store, Key: repotest.Key(s.t, "main"), Plan: &plan.Plan{Stack: loaded.Stack, Jobs: []*plan.Job{{ID: "a"}, {ID: "b"}}}}
	for _, job := range d.Plan.Jobs {
		job.Axes[spec.ArchAxis] = "amd64"
	}
	d.Session = provision.Open(loaded, provision.Options{Cache: store, Notice: func(line string) { s.notices += line + "\n" }})
	_, err = d.Claim(s.t.Context(), s.overwrite)
	return d, err
}

// build takes each job as "id version content", as "id failed", or as "id skipped" after an interrupt.
func (s *site) build(jobs ...string) {
	s.t.Helper()
	d, err := s.claim()
	testenv.Must(s.t, err)
	r := &report.Report{Format: report.Format, Stack: "site", Gdrstack: "0.1.0", Key: d.Key.Fingerprint()}
	var files []pack.File
	for _, text := range jobs {
		words := strings.Fields(text)
		job := report.Job{ID: words[0], Status: report.Status(words[1])}
		if len(words) == 3 {
			deb := repotest.Write(s.t, repotest.Package("site-"+words[0], words[1], words[2]))[0]
			testenv.WriteFile(s.t, deb+".cdx.json", "{}")
			name := filepath.Base(deb)
			pkg := report.Package{
				Distro: "debian12", Format: "deb", Path: "packages/debian12/" + name, SBOM: "repo/attest/debian12/" + name + ".cdx.json",
				SHA256: digest.Bytes([]byte(repotest.Read(s.t, deb))),
			}
			job.Status, job.Packages, files = report.Built, []report.Package{pkg}, append(files, pack.File{Package: pkg, Dir: filepath.Dir(deb)})
		}
		r.Jobs = append(r.Jobs, job)
	}
	if s.only {
		testenv.Must(s.t, d.KeepOthers(r))
	}
	if r.Count(report.Skipped) == 0 {
		testenv.Must(s.t, d.Write(s.t.Context(), r, nil, files))
	}
	text, err := json.Marshal(r)
	testenv.Must(s.t, err)
	testenv.WriteFile(s.t, s.path(report.File), string(text))
}

// holds compares the names and versions of all debs and their SBOMs below a directory.
func (s *site) holds(dir, want string) {
	s.t.Helper()
	var found []string
	for name := range repotest.Tree(s.t, s.path(dir)) {
		if parts := regexp.MustCompile(`site-(\w)_(\d)`).FindStringSubmatch(name); parts != nil {
			found = append(found, parts[1]+parts[2])
		}
	}
	if got := strings.Join(slices.Compact(slices.Sorted(slices.Values(found))), " "); got != want {
		s.t.Errorf("%s holds %q, want %q", dir, got, want)
	}
}

func (s *site) add(key, name string) {
	deb := repotest.Write(s.t, repotest.Package("precious", "1", ""))[0]
	_, err := repo.InDir(s.path(RepoDir)).Add(s.t.Context(), []repo.Input{{Path: deb, Distro: "debian12"}}, repo.Options{Key: repotest.Key(s.t, key), Name: name})
	testenv.Must(s.t, err)
}

func TestAnOutputWithWhatNoBuildMadeIsRefused(t *testing.T) {
	file := func(name string) func(*site) {
		return func(s *site) { testenv.WriteFile(s.t, s.path(name), `{"mine": true}`) }
	}
	built := func(then func(*site)) func(*site) {
		return func(s *site) { s.build("a 1 x"); then(s) }
	}
	for name, prepare := range map[string]func(*site){
		"another repository":        func(s *site) { s.add("other", "prod") },
		"our published repository":  func(s *site) { s.add("main", "site") },
		"another tool's repository": file("repo/yum/el9/x86_64/repodata/repomd.xml"),
		"another tool's report":     file("report.json"),
		"a summary":                 file("summary.md"),
		"packages":                  file("packages/mine.deb"),
		"an added package":          built(func(s *site) { s.add("main", "site") }),
		"a file in the yum tree":    built(file("repo/yum/el9/notes.txt")),
		"a ready file":              built(file("repo/epel.repo")),
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			prepare(s)
			before := repotest.Tree(t, s.out)
			if _, err := s.claim(); !diag.IsInput(err) || !strings.Contains(err.Error(), "--overwrite") || !maps.Equal(before, repotest.Tree(t, s.out)) {
				t.Fatalf("got %v, or the output changed", err)
			}
			s.overwrite = true
			s.build("a 2 x")
			s.overwrite = false
			s.build("a 3 x")
			s.holds(".", "a3")
		})
	}
}

func TestOurOwnOutputIsTakenAsItIsFound(t *testing.T) {
	for _, script := range []string{
		"rm .gdrstack-output", // as the first release left it
		"echo cut >.gdrstack-output",
		"echo cut >report.json",
		"echo cut >repo/catalog.json",
		"rm -r repo",
		"touch repo/.pending repo/apt/pool/debian12/site-a_9-1_all.deb packages/debian12/.site-a_1-1_all.deb123",
	} {
		s := newSite(t)
		testenv.WriteFile(t, s.path("notes.txt"), "mine")
		s.build("a 1 x")
		testenv.Run(t, "sh", "-ec", `cd "$0"; `+script, s.out)
		s.build("a 2 x")
		s.holds(".", "a2")
		repotest.Read(t, s.path("notes.txt"))
	}
}

func TestFailedAndInterruptedBuildsLeaveTheLastGoodRepository(t *testing.T) {
	s := newSite(t)
	s.build("a 1 x", "b failed")
	s.holds(RepoDir, "a1")
	s.build("a 1 x", "b 1 x")
	good := repotest.Tree(t, s.path(RepoDir))
	for _, jobs := range [][]string{{"a 2 x", "b failed"}, {"a skipped", "b skipped"}, {"a 3 x", "b failed"}} {
		if s.build(jobs...); !maps.Equal(good, repotest.Tree(t, s.path(RepoDir))) {
			t.Errorf("%q changed the repository", jobs)
		}
	}
	s.holds("packages", "a1 a3 b1")
	s.only = true
	s.build("a 4 x")
	s.holds(RepoDir, "a4 b1")
	s.holds("packages", "a4 b1")
}

func TestNodesAreRememberedWhenTheOutputIsRemoved(t *testing.T) {
	s := newSite(t)
	var last time.Time
	for i, content := range []string{"x", "y", "z", "w"} {
		if i > 1 {
			testenv.Must(t, os.RemoveAll(s.out))
		}
		s.build("a 1 " + content)
		found, err := repo.InDir(s.path(RepoDir)).Occupant(t.Context(), "site")
		if err != nil || !found.Date.After(last) {
			t.Errorf("build %d is dated %v, after %v: %v", i, found.Date, last, err)
		}
		if warned := strings.Contains(s.notices, "site-a_1-1_all.deb\n  fix: there is no lock"); warned != (i > 0) {
			t.Errorf("build %d said %q", i, s.notices)
		}
		last = found.Date
	}
	if s.build("a 1 w"); s.notices != "" {
		t.Errorf("a build that changed nothing said %q", s.notices)
	}
	if forgotten := (memory{}); !forgotten.date(3, "new").After(forgotten.date(2, "old")) {
		t.Error("with no cache, a higher release does not raise the date")
	}
}

func TestADamagedPoolIsRepaired(t *testing.T) {
	s := newSite(t)
	s.build("a 1 x")
	file := s.path("repo/apt/pool/debian12/site-a_1-1_all.deb")
	whole := repotest.Read(t, file)
	testenv.WriteFile(t, file, "?"+whole[1:])
	if s.build("a 1 x"); repotest.Read(t, file) != whole {
		t.Error("the damage is still there")
	}
}

func TestACutSourceIsWrittenAgain(t *testing.T) {
	source, tar := t.TempDir(), filepath.Join(t.TempDir(), "source.tar")
	testenv.WriteFile(t, filepath.Join(source, "main.c"), "int main() {}")
	testenv.Must(t, tarSource(source, tar))
	testenv.Must(t, os.Truncate(tar, 512))
	testenv.Must(t, tarSource(source, tar))
	if got := testenv.Run(t, "tar", "-xOf", tar); got != "int main() {}" {
		t.Errorf("the source is %q", got)
	}
}
