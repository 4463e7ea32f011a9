# shellcheck shell=bash disable=SC2154
# Runs in the image, once the driver's user space is installed. $trees are the unpacked
# modules of $kernel, and $driver is the unpacked driver package, whose set is $set_file.
set -euo pipefail
PATH=/usr/sbin:/usr/bin:/sbin:/bin
umask 022

# The driver package's other files are for systemd and the package manager.
for source in $trees "$driver"; do
	(cd "$source" && find . -type f) | while read -r file; do
		case $source:$file in "$driver":./usr/share/* | "$driver":./usr/lib/modprobe.d/*) ;; "$driver":*) continue ;; esac
		mode=644
		[ ! -x "$source/$file" ] || mode=755
		install -D -m $mode "$source/$file" "/$file"
	done
done
depmod -a "$kernel"

# A node has symbolic links into the prefix. Those would lead nowhere from the
# host's side of the driver's root, so these are hard links. init places the firmware.
sed -n 's/^link [a-z]* //p' "$set_file" | while read -r glob dir; do
	case $dir in /lib/firmware/*) continue ;; esac
	mkdir -p "$dir"
	for file in $glob; do
		[ ! -e "$file" ] || cp -al --no-dereference "$file" "$dir/"
	done
done
ldconfig

# The fabric manager asks for this module, which must be that of the node's own RDMA stack.
mkdir -p /etc/modprobe.d /lib/firmware
echo 'install ib_umad [ -d /sys/module/ib_umad ] || /sbin/modprobe -d /proc/1/root --ignore-install ib_umad' >/etc/modprobe.d/node-rdma.conf
