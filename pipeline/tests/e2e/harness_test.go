// Package e2e runs the gdrstack command as a user does, on a real engine, with real apt and dnf.
package e2e

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"gdrstack/pipeline/command"
	"gdrstack/pipeline/internal/pkgfmt/sign"
	"gdrstack/pipeline/internal/report"
	"gdrstack/pipeline/internal/testkit/testenv"
)

// asCommand makes the test binary act as gdrstack, which saves linking it.
const asCommand = "GDRSTACK_TEST_AS_COMMAND"

func TestMain(m *testing.M) {
	// A booted node has the binary under the command's name.
	if os.Getenv(asCommand) != "" || filepath.Base(os.Args[0]) == "gdrstack" {
		os.Exit(command.Main())
	}
	os.Exit(m.Run())
}

// repoPath returns a path in this repository.
func repoPath(t testing.TB, elements ...string) string {
	t.Helper()
	path, err := filepath.Abs(filepath.Join(append([]string{"..", "..", ".."}, elements...)...))
	testenv.Must(t, err)
	return path
}

// A site is a user's directory, with a stack file, a signing key and a cache.
type site struct {
	t   testing.TB
	dir string
	// cache is shared by all tests and kept between runs, so that roots and
	// toolchains are made once. To see a compile, give the source something new.
	cache  string
	engine string
	key    string
	env    []string
	// user, if set, runs the commands in root's place.
	user *testenv.Account
}

func newSite(t testing.TB, stack string) *site {
	t.Helper()
	testenv.NeedRoot(t)
	testenv.Need(t, "runc", "mmdebstrap")
	s := &site{t: t, dir: t.TempDir(), engine: cmp.Or(os.Getenv("GDRSTACK_TEST_ENGINE"), "embedded")}
	s.cache = testenv.SharedCache(t)
	s.key = filepath.Join(testenv.Cached(t, "e2e-key", func(path string) {
		key, err := sign.Generate("gdrstack tests", time.Now())
		testenv.Must(t, err)
		testenv.Must(t, key.Save(path))
	}), sign.PrivateFile)
	s.write("stack.yaml", stack)
	return s
}

// in returns the site for use in a subtest.
func (s *site) in(t testing.TB) *site {
	copied := *s
	copied.t = t
	return &copied
}

func (s *site) path(elements ...string) string {
	return filepath.Join(append([]string{s.dir}, elements...)...)
}

func (s *site) write(name, content string) {
	s.t.Helper()
	testenv.WriteFile(s.t, s.path(name), content)
}

func (s *site) read(name string) string {
	s.t.Helper()
	return readFile(s.t, s.path(name))
}

func readFile(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	testenv.Must(t, err)
	return string(data)
}

// edit replaces text that must be in a file.
func (s *site) edit(name, old, replacement string) {
	s.t.Helper()
	text := s.read(name)
	if !strings.Contains(text, old) {
		s.t.Fatalf("%s does not hold %q", name, old)
	}
	s.write(name, strings.ReplaceAll(text, old, replacement))
}

// copyIn copies a directory of testdata into the site.
func (s *site) copyIn(testdata, to string) {
	s.t.Helper()
	testenv.Must(s.t, os.CopyFS(s.path(to), os.DirFS(repoPath(s.t, "testdata", testdata))))
}

// command prepares gdrstack to run in the site, with its cache, engine and key.
func (s *site) command(args ...string) *exec.Cmd {
	s.t.Helper()
	self, err := os.Executable()
	testenv.Must(s.t, err)
	args = append([]string{"--cache", s.cache}, args...)
	cmd := exec.CommandContext(s.t.Context(), self, args...)
	if s.user != nil {
		cmd = s.user.Command(s.t, append([]string{s.user.Self}, args...)...)
	}
	cmd.Dir = s.dir
	cmd.Env = append(cmd.Environ(), asCommand+"=1", "GDRSTACK_ENGINE="+s.engine, "XDG_CONFIG_HOME="+s.path(".config"))
	if s.key != "" {
		cmd.Env = append(cmd.Env, sign.KeyVariable+"="+readFile(s.t, s.key))
	}
	cmd.Env = append(cmd.Env, s.env...)
	return cmd
}

type result struct {
	t              testing.TB
	code           int
	stdout, stderr string
}

func (r result) String() string {
	return fmt.Sprintf("exit status %d\nstdout:\n%s\nstderr:\n%s", r.code, r.stdout, r.stderr)
}

// says checks that the command printed each text.
func (r result) says(texts ...string) result {
	r.t.Helper()
	for _, text := range texts {
		if !strings.Contains(r.stdout+r.stderr, text) {
			r.t.Fatalf("the output lacks %q:\n%s", text, r)
		}
	}
	return r
}

// exits runs gdrstack, which must end with that exit code.
func (s *site) exits(code int, args ...string) result {
	s.t.Helper()
	var stdout, stderr bytes.Buffer
	cmd := s.command(args...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err, exit := cmd.Run(), new(exec.ExitError); err != nil && !errors.As(err, &exit) {
		s.t.Fatal(err)
	}
	r := result{s.t, cmd.ProcessState.ExitCode(), stdout.String(), stderr.String()}
	if r.code != code {
		s.t.Fatalf("gdrstack %s: want exit status %d, got %s", strings.Join(args, " "), code, r)
	}
	return r
}

// run runs gdrstack, which must succeed.
func (s *site) run(args ...string) result {
	s.t.Helper()
	return s.exits(0, args...)
}

// build runs a build that must succeed, and returns its report.
func (s *site) build(args ...string) *report.Report {
	s.t.Helper()
	s.run(append([]string{"build"}, args...)...)
	return s.report()
}

func (s *site) report() *report.Report {
	s.t.Helper()
	r, err := report.Read(s.path("out"))
	testenv.Must(s.t, err)
	return r
}

// withStatus returns the ids of the jobs that ended so, sorted.
func withStatus(r *report.Report, status report.Status) []string {
	var ids []string
	for _, job := range r.Jobs {
		if job.Status == status {
			ids = append(ids, job.ID)
		}
	}
	slices.Sort(ids)
	return ids
}

// sums returns the sha256 of each package, by its path.
func sums(r *report.Report) map[string]string {
	byPath := map[string]string{}
	for _, pkg := range r.Packages() {
		byPath[pkg.Path] = pkg.SHA256
	}
	return byPath
}

// fixtureSite returns a site with the tiny stack in testdata/fixture: a library
// and a program that links it. Its sources are new to the cache.
func fixtureSite(t testing.TB) *site {
	t.Helper()
	s := newSite(t, "")
	testenv.Must(t, os.Remove(s.path("stack.yaml")))
	s.copyIn("fixture", ".")
	s.write("libgreet/unique", s.dir)
	return s
}
