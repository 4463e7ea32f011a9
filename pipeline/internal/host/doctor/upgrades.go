package doctor

import (
	"cmp"
	"path"
	"slices"
	"strings"
)

// A driverPackage is a stack's, as its set file describes it.
type driverPackage struct {
	// name is <stack>-driver, which names its files. pkg adds the tag.
	name, pkg, release string
}

// setFiles matches the file that each stack's driver package installs.
const setFiles = "/usr/share/*-driver/set"

func (c *checker) findDriverPackages() {
	for _, set := range c.Glob(setFiles) {
		values := map[string]string{}
		for line := range strings.Lines(c.Text(set)) {
			key, value, _ := strings.Cut(strings.TrimSpace(line), " ")
			values[key] = value
		}
		if values["package"] != "" {
			c.stacks = append(c.stacks, driverPackage{path.Base(path.Dir(set)), values["package"], values["release"]})
		}
	}
}

// driverPackageName keeps the tag, since the short name may stand for another branch.
func (c *checker) driverPackageName() string {
	if len(c.stacks) == 0 {
		return "<name>-driver"
	}
	return c.stacks[0].pkg
}

// publishFor is the fix for a kernel that has no modules.
func (c *checker) publishFor(kernel string) string {
	return "add kernel " + kernel + " to the stack, publish it and install " + c.driverPackageName()
}

// checkUpgrades repeats what the driver package found at the package manager's last run.
func (c *checker) checkUpgrades() {
	for _, stack := range c.stacks {
		waiting := c.Text("/var/lib/" + stack.name + "/waiting")
		if waiting == "" {
			c.add("held", OK, "no kernel or driver waited when the package lists were last read")
		}
		for line := range strings.Lines(waiting) {
			// The first sentence says what waits, and the others how to release it.
			if what, how, _ := strings.Cut(strings.TrimSpace(line), ". "); what != "" {
				c.add("held", Warning, "%s", what).fix("%s", cmp.Or(how, "publish its modules, and upgrade "+stack.pkg))
			}
		}
		if slices.Contains(strings.Fields(c.Text(c.Known.Boot.RebootRequired)), stack.name) {
			c.add("reboot", Warning, "%s has installed driver %s and its kernel, and one of them waits for a reboot", stack.pkg, stack.release).
				fix("drain the node and reboot it")
		}
	}
}

// checkBootKernel says whether the next boot has the modules that this one uses.
func (c *checker) checkBootKernel() {
	const check = "boot kernel"
	kernel, configured := c.BootKernel()
	if kernel == "" {
		c.add(check, Skipped, "there is no kernel under /boot")
		return
	}
	which := kernel + ", the default at boot,"
	if !configured {
		which = kernel + ", the newest and so probably the default at boot,"
	}
	// The other checks speak of the running kernel, and of a driver that no kernel has.
	if kernel == c.Kernel {
		c.add(check, OK, "%s is running", which)
		return
	}
	driver := c.module(c.Known.Driver.Module)
	if driver.path == "" && len(c.otherKernelsWith(driver.name)) == 0 {
		c.add(check, Skipped, "no kernel has the driver's files")
		return
	}
	var missing []string
	index := c.moduleIndex(kernel)
	for _, m := range c.modules {
		inUse := m.path != "" && c.Loaded(m.name) && !slices.Contains(c.Known.RDMA.CoreModules, m.name)
		if (m == driver || inUse) && index[m.name] == "" {
			missing = append(missing, m.name)
		}
	}
	if len(missing) == 0 {
		c.add(check, OK, "%s has the modules", which)
		return
	}
	fix := c.publishFor(kernel)
	if c.hasDKMS(missing[0]) {
		fix = "install that kernel's headers, and run dkms autoinstall -k " + kernel
	}
	c.add(check, Warning, "%s lacks %s", which, strings.Join(missing, ", ")).
		fix("before the next reboot, %s; or make a kernel that has them the default", fix)
}
