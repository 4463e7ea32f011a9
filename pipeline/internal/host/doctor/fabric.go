package doctor

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"time"
)

const fabricCheck = "fabric manager"

var managerVersion = regexp.MustCompile(`\d{3,}(?:\.\d+)+`)

// checkFabric looks at the daemon without which CUDA does not start on a node with NVSwitches.
func (c *checker) checkFabric(ctx context.Context) {
	known := c.Known.Fabric
	if c.Driver == "" {
		return
	}
	bridged := false
	if len(c.Glob(known.Switches)) == 0 {
		var err error
		if bridged, err = c.hasFabricBridge(); errors.Is(err, fs.ErrPermission) {
			c.add(fabricCheck, Skipped, "only root can tell whether an adapter leads to NVSwitches").fix("run doctor with sudo")
		}
		if !bridged {
			return
		}
	}
	release := c.managerRelease(ctx)
	mismatched := release != "" && release != c.Driver
	install := fmt.Sprintf("list %s in the stack and install %s, or install the vendor's package of exactly %s",
		known.Component, c.driverPackageName(), c.Driver)
	const effect = "so CUDA fails with error 802"
	switch running, visible := c.isRunning(path.Base(known.Program)); {
	case running && mismatched && release != c.nextDriver():
		c.add(fabricCheck, Warning, "it runs, but %s is now %s, and will not start again beside driver %s", known.Program, release, c.Driver).
			fix("%s", install)
	case running:
		c.add(fabricCheck, OK, "it runs for the NVSwitches")
	case !visible:
		c.add(fabricCheck, Skipped, "the node has NVSwitches, and its processes are hidden").fix("run doctor with sudo, outside any container")
	case !c.Has(known.Program):
		c.add(fabricCheck, Failed, "the node has NVSwitches and no fabric manager, %s", effect).fix("%s", install)
	case mismatched:
		c.add(fabricCheck, Failed, "it is %s and the loaded driver is %s, %s", release, c.Driver, effect).
			fix("reboot if the driver was upgraded; else %s", install)
	case bridged && !slices.ContainsFunc(known.SubnetManagers, c.Has):
		c.add(fabricCheck, Failed, "it cannot start without %s, %s", path.Base(known.SubnetManagers[0]), effect).
			fix("list %s in the stack and install %s, or install the vendor's %s", known.Component, c.driverPackageName(), path.Base(known.SubnetManagers[0]))
	case bridged && !c.Loaded(known.BridgeModule):
		c.add(fabricCheck, Failed, "it cannot start without the module %s, %s", known.BridgeModule, effect).
			fix("run modprobe %s, list it in /etc/modules-load.d, and run systemctl restart %s", known.BridgeModule, known.Unit)
	default:
		c.add(fabricCheck, Failed, "it is installed and does not run, %s", effect).
			fix("run systemctl enable --now %[1]s, and read journalctl -u %[1]s", known.Unit)
	}
}

// hasFabricBridge reports whether an adapter manages NVSwitches that are not on the PCI bus.
func (c *checker) hasFabricBridge() (bool, error) {
	for _, nic := range c.NICs {
		// Reading asks the card, which is slow, and a node can have hundreds of virtual functions.
		if c.Has(nic.Path("physfn")) {
			continue
		}
		data, err := c.Read(nic.Path("vpd"))
		if errors.Is(err, fs.ErrPermission) {
			return false, err
		}
		if bytes.Contains(data, []byte(c.Known.Fabric.BridgeMark)) {
			return true, nil
		}
	}
	return false, nil
}

// managerRelease returns that of the installed fabric manager, or "".
func (c *checker) managerRelease(ctx context.Context) string {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	output, _, _ := c.Run(ctx, nil, c.Known.Fabric.Program, "--version")
	return managerVersion.FindString(output)
}

// nextDriver returns the release that this kernel would load now, or "".
func (c *checker) nextDriver() string {
	if file := c.module(c.Known.Driver.Module).file; file != nil {
		return file.Field("version")
	}
	return ""
}

// isRunning looks for a process. All are visible only where the kernel's own threads are.
func (c *checker) isRunning(program string) (running, visible bool) {
	const longestName = 15
	name := program[:min(len(program), longestName)]
	running = slices.ContainsFunc(c.Glob("/proc/[0-9]*"), func(dir string) bool { return c.Text(dir+"/comm") == name })
	return running, c.Text("/proc/2/comm") == "kthreadd"
}
