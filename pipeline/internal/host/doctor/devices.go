package doctor

import (
	"io/fs"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// checkDevices looks at the files under /dev that modules register and do not create.
func (c *checker) checkDevices() {
	for _, m := range c.modules {
		if m.recipe.Device == "" {
			continue
		}
		file := "/dev/" + m.recipe.Device
		switch {
		case c.Loaded(m.name):
			c.checkDevice(file, c.majorOf(m.recipe.Device))
		case m.file != nil:
			c.add(file, Failed, "%s is installed and not loaded", m.name).fix("run modprobe %s, and read dmesg", m.name)
		case m.path != "" || c.hasDKMS(m.name) || len(c.otherKernelsWith(m.name)) > 0:
			detail, fix := c.whyAbsent(m)
			c.add(file, Failed, "%s", detail).fix("%s", fix)
		default:
			c.add(file, Skipped, "%s is not installed", m.name)
		}
	}
}

func (c *checker) checkDevice(file, major string) {
	create := "run mknod -m 666 " + file + " c " + major + " 0, and again after each load; gdrstack's module package does so itself"
	info, err := c.Stat(file)
	switch {
	case major == "":
		c.add(file, Failed, "the module is loaded, and /proc/devices does not list it").
			fix("load the module again, and read dmesg")
	case err != nil:
		c.add(file, Failed, "the module is loaded, and the device file is missing").fix("%s", create)
	case info.Mode()&fs.ModeCharDevice == 0 || majorOfFile(info) != major:
		c.add(file, Failed, "it is not the module's character device, whose major number is now %s", major).
			fix("remove it, then %s", create)
	case info.Mode().Perm()&0o006 != 0o006:
		c.add(file, Warning, "its mode is %o, so not every user can open it", info.Mode().Perm()).fix("run chmod 666 %s", file)
	default:
		c.add(file, OK, "character device %s, open to every user", major)
	}
}

func (c *checker) majorOf(device string) string {
	for line := range strings.Lines(c.Text("/proc/devices")) {
		if fields := strings.Fields(line); len(fields) == 2 && fields[1] == device {
			return fields[0]
		}
	}
	return ""
}

func majorOfFile(info fs.FileInfo) string {
	stat, ok := info.Sys().(*syscall.Stat_t)
	if !ok {
		return ""
	}
	return strconv.Itoa(int(unix.Major(uint64(stat.Rdev)))) //nolint:unconvert // its type differs between systems
}
