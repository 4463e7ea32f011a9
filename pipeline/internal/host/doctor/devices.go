package doctor

import (
	"io/fs"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// checkDevices looks at the files under /dev that modules register and do not create.
func (e *exam) checkDevices() {
	for _, m := range e.modules {
		if m.want.Device == "" {
			continue
		}
		file := "/dev/" + m.want.Device
		switch {
		case e.Loaded(m.name):
			e.checkDevice(file, e.majorOf(m.want.Device))
		case m.file != nil:
			e.add(file, Failed, "%s is installed and not loaded", m.name).fix("run modprobe %s, and read dmesg", m.name)
		case m.path != "" || e.hasDKMS(m.name) || len(e.otherKernelsWith(m.name)) > 0:
			detail, fix := e.whyAbsent(m)
			e.add(file, Failed, "%s", detail).fix("%s", fix)
		default:
			e.add(file, Skipped, "%s is not installed", m.name)
		}
	}
}

func (e *exam) checkDevice(file, major string) {
	create := "run mknod -m 666 " + file + " c " + major + " 0, and again after each load; gdrstack's module package does so itself"
	info, err := e.Stat(file)
	switch {
	case major == "":
		e.add(file, Failed, "the module is loaded, and /proc/devices does not list it").fix("load the module again, and read dmesg")
	case err != nil:
		e.add(file, Failed, "the module is loaded, and the device file is missing").fix("%s", create)
	case info.Mode()&fs.ModeCharDevice == 0 || majorOfFile(info) != major:
		e.add(file, Failed, "it is not the module's character device, whose major number is now %s", major).fix("remove it, then %s", create)
	case info.Mode().Perm()&0o006 != 0o006:
		e.add(file, Warning, "its mode is %o, so not every user can open it", info.Mode().Perm()).fix("run chmod 666 %s", file)
	default:
		e.add(file, OK, "character device %s, open to every user", major)
	}
}

func (e *exam) majorOf(device string) string {
	for line := range strings.Lines(e.Text("/proc/devices")) {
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
