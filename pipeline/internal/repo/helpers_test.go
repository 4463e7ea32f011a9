package repo

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/pkgfmt"
	"gdrstack/pipeline/internal/testkit/repotest"
	"gdrstack/pipeline/internal/testkit/testenv"
)

// A site is a repository under test, named site, whose packages are for distro os1.
type site struct {
	*Repo
	t   *testing.T
	dir string
	opt Options
}

func newSite(t *testing.T) *site { return siteIn(t, filepath.Join(t.TempDir(), "repo")) }

func siteIn(t *testing.T, dir string) *site {
	return &site{InDir(dir), t, dir, Options{Key: repotest.Key(t, "main"), Name: "site", Time: repotest.Time}}
}

func inputs(paths ...string) []Input {
	var all []Input
	for _, path := range paths {
		all = append(all, Input{Path: path, Distro: "os1"})
	}
	return all
}

// both returns a deb and an rpm of each package.
func both(t *testing.T, packages ...pkgfmt.Package) []Input {
	var all []Input
	for _, pkg := range packages {
		all = append(all, inputs(repotest.Write(t, pkg)...)...)
	}
	return all
}

// tool is a package whose file holds its version.
func tool(version string) pkgfmt.Package { return repotest.Package("tool", version, version) }

func (s *site) must(change Change, err error) Change {
	s.t.Helper()
	testenv.Must(s.t, err)
	return change
}

func (s *site) add(packages ...pkgfmt.Package) Change {
	s.t.Helper()
	return s.must(s.Add(s.t.Context(), both(s.t, packages...), s.opt))
}

func (s *site) file(name string) string { return repotest.Read(s.t, filepath.Join(s.dir, name)) }

// problems returns what Check finds, one to a line.
func (s *site) problems() string {
	s.t.Helper()
	report, err := s.Check(s.t.Context(), nil)
	testenv.Must(s.t, err)
	text := ""
	for _, problem := range report.Problems {
		text += problem.Path + ": " + problem.Message + "\n"
	}
	return text
}

// holds wants a sound repository whose debs and whose rpms are both these, as name=version.
func (s *site) holds(want ...string) {
	s.t.Helper()
	if problems := s.problems(); problems != "" {
		s.t.Fatal(problems)
	}
	packages, err := s.List(s.t.Context(), "")
	testenv.Must(s.t, err)
	got := map[pkgfmt.Format][]string{}
	for _, pkg := range packages {
		version, _, _ := strings.Cut(pkg.Version, "-")
		got[pkg.Format] = append(got[pkg.Format], pkg.Name+"="+version)
	}
	if !slices.Equal(got[pkgfmt.Deb], want) || !slices.Equal(got[pkgfmt.RPM], want) {
		s.t.Fatalf("the repository holds %v, want %v", got, want)
	}
}

// refuses wants write to fail as bad input and to change no file.
func (s *site) refuses(want string, write func() (Change, error)) {
	s.t.Helper()
	before := repotest.Tree(s.t, s.dir)
	if _, err := write(); !diag.IsInput(err) || !strings.Contains(err.Error(), want) {
		s.t.Errorf("want a refusal with %q, got %v", want, err)
	}
	sameTree(s.t, before, repotest.Tree(s.t, s.dir))
}

func sameTree(t *testing.T, want, got map[string]string) {
	t.Helper()
	names := maps.Clone(want)
	maps.Copy(names, got)
	for name := range names {
		if want[name] != got[name] {
			t.Errorf("%s is %.8q, want %.8q", name, got[name], want[name])
		}
	}
}
