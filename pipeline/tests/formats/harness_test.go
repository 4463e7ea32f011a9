// Package formats proves that this gdrstack opens the files that released versions stored.
package formats

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"gdrstack/pipeline/command"
	"gdrstack/pipeline/internal/testkit/repotest"
	"gdrstack/pipeline/internal/testkit/testenv"
)

const (
	golden = "testdata/format1"
	// goldenVersion is the release that wrote the golden files.
	goldenVersion = "0.1.0"
	// asCommand makes the test binary act as gdrstack, which saves linking it.
	asCommand = "GDRSTACK_TEST_AS_COMMAND"
)

func TestMain(m *testing.M) {
	if os.Getenv(asCommand) != "" {
		os.Exit(command.Main())
	}
	os.Exit(m.Run())
}

// A workspace is a copy of the golden files, with the archives unpacked. Commands run in its site directory.
type workspace struct {
	t      *testing.T
	dir    string
	cache  string
	engine string
	env    []string
}

// newWorkspace starts with an empty cache, and an engine that cannot be reached, so that no step can run.
func newWorkspace(t *testing.T) *workspace {
	t.Helper()
	if runtime.GOARCH != "amd64" {
		t.Skip("the golden files are for amd64")
	}
	testenv.Need(t, "tar", "xz")
	w := &workspace{t: t, dir: t.TempDir()}
	w.cache, w.engine = w.path("empty-cache"), "unix://"+w.path("no-engine")
	testenv.Must(t, os.CopyFS(w.dir, os.DirFS(golden)))
	for _, archive := range []string{"repos.tar.xz", "caches.tar.xz"} {
		testenv.Run(t, "tar", "--no-same-owner", "-xf", w.path(archive), "-C", w.dir)
	}
	return w
}

func (w *workspace) path(name string) string { return filepath.Join(w.dir, name) }

func (w *workspace) read(name string) string {
	w.t.Helper()
	return repotest.Read(w.t, w.path(name))
}

// edit replaces the first place of a text that must be in the file.
func (w *workspace) edit(name, old, replacement string) {
	w.t.Helper()
	text := w.read(name)
	if !strings.Contains(text, old) {
		w.t.Fatalf("%s does not hold %q", name, old)
	}
	testenv.WriteFile(w.t, w.path(name), strings.Replace(text, old, replacement, 1))
}

type output struct{ stdout, stderr string }

// exits runs gdrstack with the golden signing key. It must end with that exit code.
func (w *workspace) exits(code int, args ...string) output {
	w.t.Helper()
	self, err := os.Executable()
	testenv.Must(w.t, err)
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(w.t.Context(), self, append([]string{"--cache", w.cache}, args...)...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = w.path("site"), &stdout, &stderr
	cmd.Env = slices.Concat(os.Environ(), w.env, []string{
		asCommand + "=1", "GDRSTACK_ENGINE=" + w.engine, "XDG_CONFIG_HOME=" + w.path("config"),
		"GDRSTACK_SIGNING_KEY=" + w.read("test-only-signing.key"), "GDRSTACK_KEY_PASSPHRASE=",
	})
	if err, exit := cmd.Run(), new(exec.ExitError); err != nil && !errors.As(err, &exit) {
		w.t.Fatal(err)
	}
	if got := cmd.ProcessState.ExitCode(); got != code {
		w.t.Fatalf("gdrstack %s: exit status %d, want %d\n%s%s", strings.Join(args, " "), got, code, &stdout, &stderr)
	}
	return output{stdout.String(), stderr.String()}
}

func (w *workspace) run(args ...string) output {
	w.t.Helper()
	return w.exits(0, args...)
}

// runJSON runs a command that must succeed, and decodes what it prints with --json.
func runJSON[T any](w *workspace, args ...string) (result T) {
	w.t.Helper()
	testenv.Must(w.t, json.Unmarshal([]byte(w.run(append(args, "--json")...).stdout), &result))
	return result
}

func wantText(t *testing.T, got string, wanted ...string) {
	t.Helper()
	for _, text := range wanted {
		if !strings.Contains(got, text) {
			t.Errorf("%q is missing from:\n%s", text, got)
		}
	}
}
