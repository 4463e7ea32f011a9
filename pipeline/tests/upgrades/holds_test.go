package upgrades

import (
	"strings"
	"testing"

	"gdrstack/pipeline/internal/testkit/upgradetest"
)

// wantBareKernel checks that the second kernel came without modules, that the node said so, and that they follow.
func (n node) wantBareKernel(output string, stack upgradetest.Stack) {
	n.t.Helper()
	n.wantIn(output, "kernel "+n.Kernels[1]+" is the default at boot, and has no GPU modules")
	n.wantState(upgradetest.State{Kernel: n.Kernels[1], Library: oldDriver, Program: oldDriver})
	stack.Kernel, stack.Driver = n.Kernels[1], oldDriver
	n.Publish(stack)
	n.upgrade()
	n.wantState(upgradetest.Whole(n.Kernels[1], oldDriver))
}

func TestAHoldCanBeReleased(t *testing.T) {
	eachDistro(t, func(n node) {
		n.fork("a kernel by the printed command", func(n node) {
			n.install(upgradetest.Stack{})
			n.ReleaseKernel(n.Kernels[1])
			n.wantBareKernel(n.release(n.upgrade()), upgradetest.Stack{})
		})
		n.fork("every kernel by hold_kernel", func(n node) {
			stack := upgradetest.Stack{More: "nodes: {hold_kernel: false}\n"}
			n.install(stack)
			n.ReleaseKernel(n.Kernels[1])
			n.wantBareKernel(n.upgrade(), stack)
		})
		n.fork("a vendor's driver by the printed command", func(n node) {
			// The archive is ahead from the start.
			n.ReleaseDriver(newDriver)
			n.Refresh()
			n.install(upgradetest.Stack{Vendor: true})
			n.wantState(upgradetest.Whole(n.Kernels[0], oldDriver))

			n.Publish(upgradetest.Stack{Kernel: n.Kernels[0], Driver: newDriver, Vendor: true})
			n.release(n.upgrade())
			n.wantReboot(true)
			if output := n.upgrade(); strings.Contains(output, " waits") || n.Packages()["demo-node"] == "" {
				n.t.Error("something still waits, or the node package is gone")
			}
			n.wantState(upgradetest.Whole(n.Kernels[0], newDriver))
		})
	})
}

func TestNoOtherMetaPackageBringsAKernel(t *testing.T) {
	t.Parallel()
	n := node{upgradetest.Stock(t, upgradetest.Debian), t}
	n.Run("apt-get -y install linux-headers-amd64 linux-image-6.1-amd64")
	n.install(upgradetest.Stack{})
	n.ReleaseKernel(n.Kernels[1])
	n.wantIn(n.upgrade(), "kernel "+n.Kernels[1]+" waits")
	n.Run("apt-get -y full-upgrade")
	n.wantState(upgradetest.Whole(n.Kernels[0], oldDriver))

	n.Publish(upgradetest.Stack{Kernel: n.Kernels[1], Driver: oldDriver})
	n.upgrade()
	n.wantState(upgradetest.Whole(n.Kernels[1], oldDriver))
	if n.Packages()["linux-headers-"+n.Kernels[1]] == "" {
		t.Error("the kernel came without its headers")
	}
}

func TestTheHoldOutlastsAnUnfinishedDpkgRun(t *testing.T) {
	t.Parallel()
	n := node{upgradetest.Stock(t, upgradetest.Debian), t}
	n.install(upgradetest.Stack{})
	n.Run("dpkg --unpack /srv/bookworm/linux-image-amd64.deb")
	n.ReleaseKernel(n.Kernels[1])
	n.wantIn(n.upgrade(), "kernel "+n.Kernels[1]+" waits")
	n.wantState(upgradetest.Whole(n.Kernels[0], oldDriver))
}

// A repository drops a point release's packages when the next one comes, and gcc needs kernel-headers.
func TestTheOnlyKernelHeadersInstallWhileTheirKernelWaits(t *testing.T) {
	t.Parallel()
	n := node{upgradetest.Stock(t, upgradetest.EL), t}
	n.install(upgradetest.Stack{})
	n.Run("rm /srv/baseos/x86_64/kernel*")
	n.ReleaseKernel(n.Kernels[1])
	n.wantIn(n.upgrade(), "kernel "+n.Kernels[1]+" waits")
	n.Run("dnf -y install kernel-headers")
	if output, err := n.Try("dnf -y install kernel-devel"); err == nil {
		t.Errorf("the node took the build tree of a kernel that it lacks:\n%s", output)
	}
	n.wantState(upgradetest.Whole(n.Kernels[0], oldDriver))
}

func TestABootWithoutThePrefixKeepsTheLinks(t *testing.T) {
	t.Parallel()
	n := node{upgradetest.Stock(t, upgradetest.Debian), t}
	n.install(upgradetest.Stack{})
	n.Run("mv /opt/demo /opt/unmounted; boot; mv /opt/unmounted /opt/demo")
	n.wantRunning(oldDriver)
}
