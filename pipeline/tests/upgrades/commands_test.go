package upgrades

import (
	"strings"
	"testing"

	"gdrstack/pipeline/internal/testkit/upgradetest"
)

// A command is one way to upgrade.
type command struct {
	manager, name, script string
	// A command may take no package of a new name, or only what has an advisory.
	nothingNew, onlySecurity bool
}

var commands = []command{
	{manager: "apt", name: "apt upgrade", script: "apt -y upgrade"},
	{manager: "apt", name: "apt-get upgrade", script: "apt-get -y upgrade", nothingNew: true},
	{manager: "apt", name: "full-upgrade", script: "apt-get -y full-upgrade"},
	{manager: "apt", name: "unattended", script: "unattended-upgrade --verbose"},
	{manager: "dnf", name: "upgrade", script: "dnf -y upgrade"},
	{manager: "dnf", name: "security", script: "dnf -y upgrade --security", onlySecurity: true},
	// Debian has dnf-automatic's code, and not its program.
	{manager: "dnf", name: "automatic", onlySecurity: true, script: `printf '[commands]\nupgrade_type=security\napply_updates=yes\nnetwork_online_timeout=0\n[emitters]\nemit_via=stdio\n' >/etc/dnf/automatic.conf
		python3 -c 'import sys, dnf.automatic.main as automatic; sys.exit(automatic.main([]))'`},
}

// An event is what happens after a node was installed.
type event struct {
	name   string
	vendor bool
	happen func(n node)
	// arrives is the number of the kernel that comes, and waits of the one that does not. The node has number 0.
	arrives, waits int
	// These say what becomes of the new driver.
	driverArrives, driverWaits bool
}

func kernelWithModules(vendor bool) func(node) {
	return func(n node) {
		n.ReleaseKernel(n.Kernels[1])
		n.Publish(upgradetest.Stack{Kernel: n.Kernels[1], Driver: oldDriver, Vendor: vendor})
	}
}

var events = []event{
	{name: "a kernel without modules", waits: 1, happen: func(n node) { n.ReleaseKernel(n.Kernels[1]) }},
	{name: "a kernel with modules", arrives: 1, happen: kernelWithModules(false)},
	{name: "modules before their kernel", waits: 1, happen: func(n node) { n.Publish(upgradetest.Stack{Kernel: n.Kernels[1], Driver: oldDriver}) }},
	{name: "a driver in the branch", driverArrives: true, happen: func(n node) { n.Publish(upgradetest.Stack{Kernel: n.Kernels[0], Driver: newDriver}) }},
	{name: "a driver in the archive", driverWaits: true, happen: func(n node) { n.ReleaseDriver(newDriver) }},
	{name: "a driver in the archive", vendor: true, driverWaits: true, happen: func(n node) { n.ReleaseDriver(newDriver) }},
	{name: "all at once", vendor: true, arrives: 1, waits: 2, driverWaits: true, happen: func(n node) {
		kernelWithModules(true)(n)
		n.ReleaseKernel(n.Kernels[2])
		n.ReleaseDriver(newDriver)
		n.Publish(upgradetest.Stack{Kernel: n.Kernels[1], Driver: newDriver, Vendor: true})
	}},
}

func TestEveryCommandKeepsAMatchedSet(t *testing.T) {
	eachDistro(t, func(stock node) {
		for name, vendor := range map[string]bool{"own driver": false, "vendor's driver": true} {
			stock.fork(name, func(installed node) {
				installed.install(upgradetest.Stack{Vendor: vendor})
				// The next versions of these need the next driver, and the next kernel.
				installed.Run(installed.either("apt-get -y install cuda-user", "dnf -y install cuda-user kmod-other"))
				installed.wantState(upgradetest.Whole(installed.Kernels[0], oldDriver))
				for _, e := range events {
					if e.vendor == vendor {
						installed.fork(e.name, e.meetEachCommand)
					}
				}
			})
		}
	})
}

func (e event) meetEachCommand(n node) {
	e.happen(n)
	n.ReleaseOther()
	n.Refresh()
	for _, c := range commands {
		if c.manager == n.Manager {
			n.fork(c.name, func(n node) { e.meet(c, n) })
		}
	}
}

func (e event) meet(c command, n node) {
	output := n.Run(c.script)
	n.autoremove()

	kernel, driver := n.Kernels[e.arrives], oldDriver
	if c.nothingNew && e.arrives > 0 {
		n.wantIn(output, "kernel "+kernel+" comes with its modules")
		kernel = n.Kernels[0]
	}
	if e.driverArrives && !c.nothingNew && !c.onlySecurity {
		driver = newDriver
	}
	n.wantRunning(oldDriver)
	n.wantReboot(kernel != n.Kernels[0] || driver != oldDriver)
	n.Boot("")
	n.wantState(upgradetest.Whole(kernel, driver))

	packages := n.Packages()
	if packages["demo-node"] == "" || packages["cuda-user"] == "" || packages["other"] != "2-1" {
		n.t.Errorf("want demo-node, cuda-user and other 2-1 among %v", packages)
	}

	var waiting []string
	if e.waits > 0 {
		waiting = append(waiting, "kernel "+n.Kernels[e.waits]+" waits")
	}
	if e.driverWaits {
		waiting = append(waiting, "driver "+newDriver+" waits")
	}
	recorded := n.Run("cat /var/lib/demo-driver/waiting")
	for _, want := range waiting {
		n.wantIn(output, "demo-driver: "+want)
		n.wantIn(recorded, want)
	}
	if strings.Count(recorded, " waits") != len(waiting) || len(waiting) == 0 && strings.Contains(output, " waits") {
		n.t.Errorf("want only %q to wait", waiting)
	}
}
