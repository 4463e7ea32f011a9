package engine

import (
	"os"
	"strings"
	"testing"

	"gdrstack/pipeline/internal/testkit/testenv"
)

func TestInspectRefusesANameThatIsNotText(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(dir+"/caf\xe9", nil, 0o644); err != nil {
		t.Skipf("this file system refuses such names itself: %v", err)
	}
	if _, err := (Mount{Source: dir}).Inspect(); err == nil || !strings.Contains(err.Error(), `caf\xe9`) {
		t.Errorf("got %v", err)
	}
}

func TestPrepareRefuses(t *testing.T) {
	used := t.TempDir()
	testenv.WriteFile(t, used+"/kept", "")
	for want, spoil := range map[string]func(*Step){
		"is not empty":                func(*Step) {},
		"no valid sha256":             func(s *Step) { s.Root.SHA256 = "abc" },
		"has no arguments":            func(s *Step) { s.Setup = []Command{{}} },
		`"CC" is not NAME=value`:      func(s *Step) { s.Run.Env = []string{"CC"} },
		`"out" is not an absolute`:    func(s *Step) { s.Output = "out" },
		"two things are mounted at /": func(s *Step) { s.Run.Caches = []Cache{{Key: "k", Target: "/out/"}} },
	} {
		step := Step{Name: "ucx", Root: RootArchive{os.DevNull, strings.Repeat("0", 64)}, Run: Command{Args: []string{"true"}}, Output: "/out"}
		spoil(&step)
		_, err := Prepare(step, Info{Arches: []string{"amd64"}}, used)
		if err == nil || !strings.HasPrefix(err.Error(), "ucx: ") || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}
