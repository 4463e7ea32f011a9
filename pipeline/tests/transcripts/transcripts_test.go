// Package transcripts holds every command's whole output and exit code.
//
// Each file in testdata/scripts is a testscript. Its sections are terminal sessions:
//
//	$ gdrstack plan --strict    a command, run by sh
//	a line of standard output
//	2> a line of standard error
//	[exit 2]                    left out for 0
//
// "replay NAME" runs a section's commands and writes what happened to NAME.got, which the
// script then compares with the section.
//
// "go test -update" rewrites the expectations. GDRSTACK_TEST_BINARY names a gdrstack to test
// in place of this tree's, such as the last release.
package transcripts

import (
	"errors"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/diff"
	"github.com/rogpeppe/go-internal/testscript"

	"gdrstack/pipeline/command"
	"gdrstack/pipeline/internal/testkit/testenv"
)

var update = flag.Bool("update", false, "rewrite the expected output")

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"gdrstack": func() { os.Exit(command.Main()) }})
}

// binary returns the gdrstack under test.
func binary(t testing.TB) string {
	t.Helper()
	name := os.Getenv("GDRSTACK_TEST_BINARY")
	if name == "" {
		name = "gdrstack" // TestMain puts it first in PATH.
	}
	path, err := exec.LookPath(name)
	testenv.Must(t, err)
	return absolute(t, path)
}

func absolute(t testing.TB, path string) string {
	t.Helper()
	path, err := filepath.Abs(path)
	testenv.Must(t, err)
	return path
}

const repoRoot = "../../.."

const needsAMD64 = "recorded on amd64, and a stack that names no arch gets the host's"

func TestScripts(t *testing.T) {
	scripts, err := filepath.Glob("testdata/scripts/*.txtar")
	testenv.Must(t, err)
	testscript.Run(t, testscript.Params{
		Files:         scripts,
		UpdateScripts: *update,
		Setup:         setUp,
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"need":     scriptCommand((*terminal).need),
			"keys":     scriptCommand((*terminal).keys),
			"files":    scriptCommand((*terminal).serveFiles),
			"registry": scriptCommand((*terminal).serveRegistry),
			"scrub":    scriptCommand((*terminal).addScrubs),
			"replay":   scriptCommand((*terminal).replay),
		},
	})
}

func TestPlansOfTheExampleStacks(t *testing.T) {
	if runtime.GOARCH != "amd64" {
		t.Skip(needsAMD64)
	}
	stacks, err := filepath.Glob(repoRoot + "/specs/stacks/*.yaml")
	if err != nil || len(stacks) == 0 {
		t.Fatalf("found no stacks: %v", err)
	}
	for _, stack := range stacks {
		name := strings.TrimSuffix(filepath.Base(stack), ".yaml")
		t.Run(name, func(t *testing.T) {
			plan := exec.CommandContext(t.Context(), binary(t), "plan", "--json", "-f", filepath.Base(stack))
			plan.Dir = filepath.Dir(stack)
			got, err := plan.Output()
			if exit := new(exec.ExitError); errors.As(err, &exit) {
				t.Fatalf("%v\n%s", err, exit.Stderr)
			}
			testenv.Must(t, err)
			golden := filepath.Join("testdata", "plans", name+".json")
			if *update {
				testenv.WriteFile(t, golden, string(got))
			}
			want, err := os.ReadFile(golden)
			testenv.Must(t, err)
			if changes := diff.Diff(golden, want, "now", got); changes != nil {
				t.Errorf("%s", changes)
			}
		})
	}
}
