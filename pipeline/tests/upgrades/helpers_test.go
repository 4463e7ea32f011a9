// Package upgrades takes nodes through their upgrades, with real apt and dnf.
package upgrades

import (
	"regexp"
	"strings"
	"testing"

	"gdrstack/pipeline/internal/testkit/upgradetest"
)

const (
	oldDriver = upgradetest.OldDriver
	newDriver = upgradetest.NewDriver
)

// A node is one with the checks of these tests.
type node struct {
	*upgradetest.Node
	t *testing.T
}

func eachDistro(t *testing.T, test func(n node)) {
	t.Parallel()
	for _, distro := range []*upgradetest.Distro{upgradetest.Debian, upgradetest.EL} {
		t.Run(distro.Manager, func(t *testing.T) {
			t.Parallel()
			test(node{upgradetest.Stock(t, distro), t})
		})
	}
}

// fork runs a subtest on a copy of the node as it is now.
func (n node) fork(name string, test func(n node)) {
	n.t.Run(name, func(t *testing.T) {
		fork := node{n.Fork(t), t}
		t.Parallel()
		test(fork)
	})
}

// either returns what holds for the node's package manager.
func (n node) either(apt, dnf string) string {
	if n.Manager == "apt" {
		return apt
	}
	return dnf
}

// install publishes a stack for the first kernel and driver, and installs its node package.
func (n node) install(stack upgradetest.Stack) string {
	n.t.Helper()
	stack.Kernel, stack.Driver = n.Kernels[0], oldDriver
	n.Publish(stack)
	return n.Install()
}

func (n node) upgrade() string {
	n.t.Helper()
	n.Refresh()
	return n.Run(n.either("apt -y upgrade", "dnf -y upgrade"))
}

func (n node) autoremove() {
	n.t.Helper()
	n.Run(n.either("apt-get -y autoremove", "dnf -y autoremove"))
}

func (n node) wantState(want upgradetest.State) {
	n.t.Helper()
	if got := n.State(); got != want {
		n.t.Fatalf("the node has %+v, want %+v", got, want)
	}
}

// wantRunning checks the release that a new process gets.
func (n node) wantRunning(release string) {
	n.t.Helper()
	loaded := strings.TrimSpace(n.Run("cat /sys/module/nvidia/version /lib/firmware/nvidia/" + release + "/gsp_ga10x.bin"))
	if got := n.State(); loaded != release+"\n"+release || got.Library != release || got.Program != release {
		n.t.Fatalf("the node has %+v, and as loaded module and firmware %q; want %s", got, loaded, release)
	}
}

func (n node) wantReboot(want bool) {
	n.t.Helper()
	if _, err := n.Try("grep -x demo-driver /run/reboot-required.pkgs && test -f /run/reboot-required"); (err == nil) != want {
		n.t.Errorf("the node asks for a reboot: %v, want %v", err == nil, want)
	}
}

func (n node) wantIn(output, want string) {
	n.t.Helper()
	if !strings.Contains(output, want) {
		n.t.Errorf("the output lacks %q", want)
	}
}

var wayOut = regexp.MustCompile(`demo-driver: .* waits, .*(?:without them|then): (.*)`)

// release runs the command that the output offers for what waits, and answers its questions.
func (n node) release(output string) string {
	n.t.Helper()
	match := wayOut.FindStringSubmatch(output)
	if match == nil {
		n.t.Fatal("the output has no way to release the hold")
	}
	return n.Answer(match[1])
}
