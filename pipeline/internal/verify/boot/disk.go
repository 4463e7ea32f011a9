package boot

import (
	"archive/tar"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"gdrstack/pipeline/internal/base/shell"
)

// rootCopy is where a container gathers what goes on the disk.
const rootCopy = "/var/tmp/gdrstack-root"

// diskFile is the root file system among a step's output.
const diskFile = "disk"

const prepareUnit = `[Unit]
Description=Set the guest up for gdrstack verify
DefaultDependencies=no
Before=sysinit.target systemd-modules-load.service systemd-udevd.service systemd-udev-trigger.service

[Service]
Type=oneshot
RemainAfterExit=yes
ExecStart=/bin/sh -c 'cd ` + guestDir + ` && tar -xf /dev/vdb && sh ./prepare >prepared; echo "` + bootedMark + `" >/dev/kmsg'
`

// bootedMark divides the kernel's log: what precedes it is the kernel's own start.
const bootedMark = "gdrstack-verify: the guest is set up"

const agentUnit = `[Unit]
Description=Run the checks of gdrstack verify
After=multi-user.target

[Service]
Environment=HOME=/root
ExecStart=/bin/bash ` + guestDir + `/agent
`

// unitSeconds is how long a unit may take to start. An emulated guest on a busy host can be slower than systemd allows.
const unitSeconds = int(Timeout / 2 / time.Second)

// CopyRoot is shell that sets a container's root aside for MakeDisk. What is mounted stays out, and with it every secret.
var CopyRoot = fmt.Sprintf(`mkdir -p %[1]s
{ awk '$5 != "/" { print "." $5 }' /proc/self/mountinfo; echo .%[1]s; } >/var/tmp/left-out
tar -C / --anchored -X /var/tmp/left-out -c . | tar -C %[1]s -xp --numeric-owner
`, rootCopy) + addHarness

// addHarness gives the root that was set aside the units that run the checks, and a host's name.
var addHarness = fmt.Sprintf(`(
  cd %[1]s
  mkdir -p proc sys dev run tmp .%[2]s etc/systemd/system/{sysinit,multi-user}.target.wants etc/systemd/system/service.d
  printf '[Service]\nTimeoutStartSec=%[5]d\n' >etc/systemd/system/service.d/gdrstack.conf
  printf %%s %[3]s >etc/systemd/system/gdrstack-prepare.service
  printf %%s %[4]s >etc/systemd/system/gdrstack-agent.service
  ln -s ../gdrstack-prepare.service etc/systemd/system/sysinit.target.wants
  ln -s ../gdrstack-agent.service etc/systemd/system/multi-user.target.wants
  printf '127.0.0.1 localhost node\n' >etc/hosts
  echo node >etc/hostname
)`, rootCopy, guestDir, shell.Quote(prepareUnit), shell.Quote(agentUnit), unitSeconds)

// CopyLater returns shell that adds files or directories to the root that was set aside.
func CopyLater(paths string) string {
	return "cp -a --parents " + paths + " " + rootCopy
}

// MakeDisk returns shell that leaves in the directory out the disk, and the kernel and the initramfs
// that $BOOT_IMAGE and $BOOT_INITRAMFS name. The disk has little free space, since all of it travels to the host.
func MakeDisk(out string) string {
	return fmt.Sprintf(`install -m 644 "$BOOT_IMAGE" %[1]s/%[2]s
install -m 644 "$BOOT_INITRAMFS" %[1]s/%[3]s
mke2fs -q -t ext4 -O ^has_journal -m 0 -N "$(($(du -s --inodes %[5]s | cut -f 1) + 20000))" -d %[5]s %[1]s/%[4]s \
  "$(($(du -sm %[5]s | cut -f 1) * 105 / 100 + 200))M"
rm -rf %[5]s`, shell.Quote(out), kernelFile, initramfsFile, diskFile, rootCopy)
}

// A Disk is what MakeDisk left in a directory.
type Disk struct {
	Dir, Arch string
}

// check keeps a link in a step's output from giving QEMU a file of the host.
func (d Disk) check() error {
	for _, name := range []string{kernelFile, initramfsFile, diskFile} {
		if info, err := os.Lstat(filepath.Join(d.Dir, name)); err != nil {
			return err
		} else if !info.Mode().IsRegular() {
			return fmt.Errorf("the guest's %s is not a plain file", name)
		}
	}
	return nil
}

// writeTools writes the tar that a guest finds on its second disk.
func writeTools(file *os.File, files map[string][]byte) error {
	archive := tar.NewWriter(file)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if err := archive.WriteHeader(&tar.Header{Name: name, Mode: 0o755, Size: int64(len(files[name]))}); err != nil {
			return err
		}
		if _, err := archive.Write(files[name]); err != nil {
			return err
		}
	}
	return archive.Close()
}
