package upgrades

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"gdrstack/pipeline/internal/testkit/testenv"
	"gdrstack/pipeline/internal/testkit/upgradetest"
)

func TestANodesLife(t *testing.T) {
	eachDistro(t, func(n node) {
		n.install(upgradetest.Stack{})
		n.wantRunning(oldDriver)
		n.wantReboot(false)
		n.wantIn(n.Run("cat /run/systemctl.log"), "start --no-block nvidia-persistenced.service")

		n.fork("user space follows the loaded module", userSpaceFollows)
		n.fork("old kernels keep their modules until they go", oldKernelsGo)
		n.fork("another branch and back", branchAndBack)
		n.fork("a rollback", rollback)
		n.fork("the scripts pass shellcheck", shellcheck)
	})
}

func userSpaceFollows(n node) {
	n.ReleaseKernel(n.Kernels[1])
	n.Publish(upgradetest.Stack{Kernel: n.Kernels[1], Driver: newDriver})
	n.wantIn(n.upgrade(), "reboot to run driver "+newDriver+" on kernel "+n.Kernels[1])
	n.autoremove()
	n.wantRunning(oldDriver)
	n.wantReboot(true)

	n.Boot("")
	n.autoremove()
	n.wantRunning(newDriver)
	n.Boot(n.Kernels[0])
	n.wantRunning(oldDriver)
}

func oldKernelsGo(n node) {
	for _, kernel := range n.Kernels[1:] {
		n.ReleaseKernel(kernel)
		n.Publish(upgradetest.Stack{Kernel: kernel, Driver: newDriver})
		n.upgrade()
		n.Boot("")
		// The distro's own package follows.
		n.upgrade()
		n.autoremove()
		n.Run(`for image in /boot/vmlinuz-*; do modinfo -k "${image#*-}" -F version nvidia; done`)
	}
	// apt keeps two kernels, and dnf three.
	want := n.Kernels[map[string]int{"apt": 2, "dnf": 1}[n.Manager]:]
	if got := strings.Fields(n.Run("ls /boot | sed s/vmlinuz-//")); fmt.Sprint(got) != fmt.Sprint(want) {
		n.t.Errorf("the node has the kernels %q, want %q", got, want)
	}
	if left := n.Run("find /opt /usr/lib -path '*" + oldDriver + "*'"); left != "" {
		n.t.Errorf("the first driver outlives its kernel:\n%s", left)
	}
	n.wantRunning(newDriver)
}

func branchAndBack(n node) {
	n.Publish(upgradetest.Stack{Kernel: n.Kernels[0], Driver: upgradetest.OtherBranch})
	// This one waits throughout.
	n.ReleaseKernel(n.Kernels[1])
	n.Refresh()
	// A new process needs the library in the middle of the transaction too, where the module package runs depmod.
	n.Run(`rm /usr/sbin/depmod; ln -s /usr/bin/kmod /srv/real/depmod
		printf '#!/bin/sh\nnvidia-smi >/dev/null || touch /srv/gap\nexec /srv/real/depmod "$@"\n' >/usr/sbin/depmod; chmod +x /usr/sbin/depmod`)
	from := oldDriver
	for _, to := range []string{upgradetest.OtherBranch, oldDriver} {
		n.Run(n.either("apt-get -y install", "dnf -y install --allowerasing") + " demo-node-nv" + to[:3] + "-" + n.Series)
		n.autoremove()
		n.Run("test ! -e /srv/gap")
		n.wantRunning(from)
		n.wantReboot(true)
		n.Boot("")
		n.wantIn(n.upgrade(), "kernel "+n.Kernels[1]+" waits")
		n.wantState(upgradetest.Whole(n.Kernels[0], to))
		from = to
	}
}

func rollback(n node) {
	before := n.Packages()["demo-node"]
	n.Publish(upgradetest.Stack{Kernel: n.Kernels[0], Driver: newDriver})
	n.upgrade()
	n.Boot("")
	n.autoremove()
	n.wantRunning(newDriver)

	names := fmt.Sprintf("demo-{node,node-nv550-%[1]s,driver-nv550-%[1]s}", n.Series)
	n.Run(n.either("apt-get -y install --allow-downgrades "+names+"="+before, "dnf -y install "+names+"-"+before))
	n.autoremove()
	n.wantRunning(newDriver)
	n.wantReboot(true)
	n.Boot("")
	n.wantState(upgradetest.Whole(n.Kernels[0], oldDriver))
}

func shellcheck(n node) {
	testenv.Need(n.t, "shellcheck")
	n.Run(n.either(`cp /var/lib/dpkg/info/demo-driver-nv*.{postinst,prerm,postrm} /usr/libexec/demo-driver/apt /tmp`,
		`for script in POSTTRANS PREUN POSTUN; do rpm -q --qf "%{$script}" demo-driver-nv550-`+n.Series+` >/tmp/$script; done`))
	scripts, err := filepath.Glob(n.Path("/tmp/*"))
	testenv.Must(n.t, err)
	testenv.Run(n.t, "shellcheck", append(scripts, n.Path("/usr/libexec/demo-driver/select"))...)
}

func TestInstallAndRemoval(t *testing.T) {
	eachDistro(t, func(n node) {
		n.fork("over the vendor's packages", func(n node) {
			vendors := strings.Fields(n.either("libcuda1 nvidia-smi firmware-nvidia-gsp nvidia-kernel-dkms", "nvidia-driver-cuda nvidia-kmod-common kmod-nvidia-open-dkms"))
			n.ReleaseDriver(newDriver)
			n.Refresh()
			n.Run(n.either("apt-get", "dnf") + " -y install " + strings.Join(vendors, " "))
			n.Run("mkdir -p /sys/module/nvidia; echo " + newDriver + " >/sys/module/nvidia/version")
			n.install(upgradetest.Stack{})
			n.wantState(upgradetest.Whole(n.Kernels[0], oldDriver))
			n.wantReboot(true)
			for name, version := range n.Packages() {
				if strings.HasPrefix(version, newDriver) {
					n.t.Errorf("%s %s is still installed", name, version)
				}
			}
		})
		n.fork("on an older kernel", func(n node) {
			n.ReleaseKernel(n.Kernels[1])
			n.Publish(upgradetest.Stack{Kernel: n.Kernels[1], Driver: oldDriver})
			n.Refresh()
			n.Install()
			n.wantReboot(true)
			n.wantState(upgradetest.Whole(n.Kernels[1], oldDriver))
			if n.Manager == "dnf" {
				n.Run("rpm -q kernel-modules-" + n.Kernels[1])
			}
		})
		n.fork("on a newer kernel", func(n node) {
			n.ReleaseKernel(n.Kernels[1])
			n.upgrade()
			n.wantBareKernel(n.install(upgradetest.Stack{}), upgradetest.Stack{})
		})
		n.fork("removal leaves nothing", func(n node) {
			const list = `find /etc /opt /usr/{bin,lib,lib64,libexec} /var/lib/demo* -not -type d -o -path '*demo*' -o -path '*nvidia*' 2>/dev/null |
				grep -v 'hpc-\|\.pyc$' ; find /usr -name 'demo*'; ldconfig -p | sed -n '/nvidia\|cuda/p'`
			before, err := n.Try(list)
			testenv.Must(n.t, err)
			n.install(upgradetest.Stack{})
			n.Publish(upgradetest.Stack{Kernel: n.Kernels[0], Driver: newDriver})
			n.upgrade()
			n.Run(n.either("apt-get -y purge 'demo-*'", "dnf -y remove 'demo-*'"))
			known := map[string]bool{}
			for line := range strings.Lines(before) {
				known[line] = true
			}
			after, err := n.Try(list)
			testenv.Must(n.t, err)
			for line := range strings.Lines(after) {
				if !known[line] {
					n.t.Errorf("left behind: %s", line)
				}
			}
			n.wantState(upgradetest.State{Kernel: n.Kernels[0]})
		})
		n.fork("module options", func(n node) {
			n.install(upgradetest.Stack{More: `modules:
  options:
    nvidia:
      - NVreg_EnableStreamMemOPs=1
      - NVreg_RegistryDwords=PeerMappingOverride=1;
      - 'NVreg_RegistryDwords="RMForceStaticBar1=1"'
    nvidia-uvm: ['text="a b; $(touch /ran) # ''c''"']
`})
			n.Boot("")
			n.wantIn(n.Run("modprobe -c | grep '^options nvidia'; test ! -e /ran"), `options nvidia NVreg_EnableStreamMemOPs=1
options nvidia NVreg_RegistryDwords="PeerMappingOverride=1;RMForceStaticBar1=1"
options nvidia_uvm text="a b; $(touch /ran) # 'c'"
`)
		})
	})
}
