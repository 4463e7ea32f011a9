package e2e

import (
	"strings"
	"testing"

	"gdrstack/pipeline/internal/testkit/testenv"
	"gdrstack/pipeline/internal/testkit/world/el"
	"gdrstack/pipeline/internal/testkit/world/ubuntu"
)

// lockBuildVerify returns what each command printed. It pins afresh, so that dnf and apt choose on a warm cache too.
func (s *site) lockBuildVerify() (locked, built, verified result) {
	s.t.Helper()
	return s.run("lock", "--update", "all"), s.run("build", "--locked"), s.run("verify")
}

// wholeDriver are the checks of a node that has followed the printed lines.
var wholeDriver = []string{"ok   the printed lines install site-node", "ok   the firmware is of that release", "ok   the loader takes libcuda and NVML of that release"}

func TestTheReadmesStackPassesInBothWorlds(t *testing.T) {
	stack := testenv.CodeBlocks(t, repoPath(t, "README.md"), "Your own stack", "format: 1")
	t.Run("el", func(t *testing.T) {
		s, _ := worldSite(t, stack, el.Publish)
		_, _, verified := s.lockBuildVerify()
		verified.says(wholeDriver...)
	})
	t.Run("ubuntu", func(t *testing.T) {
		s, _ := worldSite(t, strings.NewReplacer("rocky9", "ubuntu24.04", el.Kernel95, "6.8.0-88-generic").Replace(stack), ubuntu.Publish)
		_, _, verified := s.lockBuildVerify()
		verified.says(wholeDriver...)
	})
}

func TestTheCurrentStackPassesInBothWorlds(t *testing.T) {
	testenv.NeedFull(t)
	s, _ := worldSite(t, readFile(t, repoPath(t, "specs/stacks/current.yaml")), el.Publish, ubuntu.Publish)
	_, built, verified := s.lockBuildVerify()
	built.says("sudo dnf module enable nvidia-driver:570-open", "sudo apt-get install site-pin-nv570.195.03")
	verified.says(wholeDriver...)
}
