# shellcheck shell=bash disable=SC2154
# What the GPU Operator's driver pod runs. It has $flavor, and as $set_file the driver
# package's description of itself, in which each line is a key and a value.
set -euo pipefail
shopt -s nullglob
umask 022

run=/run/nvidia
root=$run/driver
pid_file=$run/nvidia-driver.pid
# The Operator's startup probe waits until this file says Ready.
status_file=$run/validations/.driver-daemons-status
firmware_path=/sys/module/firmware_class/parameters/path
daemon_pid_files=(/run/nvidia-persistenced/nvidia-persistenced.pid /run/nvidia-fabricmanager/{nv-fabricmanager,nvlsm}.pid)
# Kubernetes kills a pod 30 seconds after its signal.
stop_seconds=25

say() { echo "nvidia-driver: $*" >&2; }
fail() { say "$@" && exit 1; }
field() { sed -n "s/^$1 //p" "$set_file"; }
is_loaded() { [ -e "/sys/module/${1//-/_}/initstate" ]; }
# bash runs a trap only between commands, but a signal ends a wait.
pause() {
	sleep "$1" 9>&- &
	wait $!
}

release=$(field release) kernel=$(field kernel)
modules=() peer_memory=
for module in $(field load); do
	case $module in
	nvidia-peermem | nv_peer_mem) peer_memory=$module ;;
	*) modules+=("$module") ;;
	esac
done

need_peer_memory() {
	[ -n "$peer_memory" ] || fail "this image has no peer-memory module. Add nvidia-peermem to the stack, or turn driver.rdma.enabled off."
}

check_request() {
	[ "$(uname -r)" = "$kernel" ] || fail "this image is for kernel $kernel, and the node runs $(uname -r)"
	case ${KERNEL_MODULE_TYPE:-auto} in
	auto | "$flavor") ;;
	*) fail "this image has the $flavor modules, and driver.kernelModuleType asks for $KERNEL_MODULE_TYPE" ;;
	esac
	[ "${GPU_DIRECT_RDMA_ENABLED:-}" != true ] || need_peer_memory
}

take_lock() {
	mkdir -p "${status_file%/*}"
	while :; do
		# Appending leaves the holder's number in the file.
		exec 9>>"$pid_file"
		flock -n 9 || fail "another init is running on this node, as process $(cat "$pid_file")"
		# One that was ending may have removed the file since it was opened.
		[ ! "$pid_file" -ef /dev/fd/9 ] || break
	done
	echo $$ >"$pid_file"
}

# with_holders MODULE prints it, if it is loaded, after all the modules that use it.
with_holders() {
	local holder
	is_loaded "$1" || return 0
	for holder in "/sys/module/$1"/holders/*; do
		with_holders "${holder##*/}"
	done
	echo "$1"
}

# unload removes a driver of any origin. One that is in use stays whole.
unload() {
	local module holders loaded
	loaded=$(for module in nvidia "${modules[@]}"; do with_holders "${module//-/_}"; done)
	for module in $loaded; do
		holders=("/sys/module/$module"/holders/*)
		[ "$(cat "/sys/module/$module/refcnt")" -le ${#holders[@]} ] || { busy=$module && return 1; }
	done
	for module in $loaded; do
		! is_loaded "$module" || rmmod "$module" || { busy=$module && return 1; }
	done
}

unmount_root() {
	while mountpoint -q "$root"; do
		umount --lazy "$root" || return
	done
}

# The Operator mounts a file of NAME=value words for each module. modprobe reads these after the stack's.
apply_options() {
	local file module line
	for file in /drivers/*.conf; do
		module=$(basename "$file" .conf)
		while read -r line || [ -n "$line" ]; do
			case $line in '' | '#'*) ;; *) printf 'options %s %s\n' "$module" "$line" ;; esac
		done <"$file"
	done >/etc/modprobe.d/90-operator.conf
}

firmware_links() { field 'link [a-z]*' | grep ' /lib/firmware/'; }

# The pod mounts a directory of the node over /lib/firmware, which would hide anything that the image had there.
place_firmware() {
	local glob dir current
	while read -r glob dir; do
		mkdir -p "$dir"
		# shellcheck disable=SC2086
		cp $glob "$dir/"
	done < <(firmware_links)
	current=$(cat $firmware_path)
	if [ -z "$current" ]; then
		printf %s $root/lib/firmware >$firmware_path
	elif [ "$current" != $root/lib/firmware ]; then
		say "warning: the kernel looks for firmware in $current, which stays. The GPUs start only if nvidia/$release is there, or in the node's /lib/firmware."
	fi
}

remove_firmware() {
	local dir
	[ "$(cat $firmware_path)" != $root/lib/firmware ] || printf '\0' >$firmware_path
	firmware_links | while read -r _ dir; do rm -rf "$dir"; done
}

publish_root() {
	# The copy gets none of the file systems under /sys, and unmounting it must not reach back into this root.
	mount --make-runbindable /sys
	mount --make-private /sys
	mount --make-private /
	mkdir -p $root
	mount --rbind / $root
}

# The Operator takes the devices from the driver's root, whose /dev no udev fills.
make_devices() {
	local file device major minor
	# nvidia-modprobe fails if it cannot put a link here.
	mkdir -p /dev/char
	{ nvidia-modprobe -c 255 && nvidia-modprobe -u -c 0; } || say "warning: nvidia-modprobe could not make the devices"
	for file in /sys/class/*/nvidia-fs*/dev; do
		IFS=: read -r major minor <"$file"
		device=/dev/$(basename "${file%/dev}")
		rm -f "$device"
		mknod -m 666 "$device" c "$major" "$minor"
	done
	! grep -qw selinuxfs /proc/1/mounts || chcon -R -t container_file_t /dev ||
		say "warning: SELinux may keep pods from the devices, which could not be labelled"
}

has_switches() {
	local switches=(/proc/driver/nvidia-nvswitch/devices/*)
	[ ${#switches[@]} -gt 0 ] || grep -qs SW_MNG /sys/class/infiniband/*/device/vpd /dev/null
}

# A daemon must not inherit the lock.
start_daemons() {
	local gpus=(/proc/driver/nvidia/gpus/*) fabric_manager=/usr/libexec/nvidia-fabricmanager/start
	mkdir -p "${daemon_pid_files[@]%/*}"
	if [ ${#gpus[@]} -gt 0 ]; then
		nvidia-persistenced --persistence-mode 9>&- || fail "nvidia-persistenced did not start; the node's system log says why"
	else
		say "the driver found no GPU, so nvidia-persistenced is not started"
	fi
	has_switches || return 0
	[ -x $fabric_manager ] || fail "this node has NVSwitches, and CUDA cannot start without a fabric manager. Add nvidia-fabricmanager to the stack."
	# It can take minutes, and a signal must not wait for it.
	$fabric_manager 9>&- &
	wait $! || fail "the fabric manager did not start; the node's /var/log/fabricmanager.log says why"
}

stop_daemons() {
	local file
	for file in "${daemon_pid_files[@]}"; do
		[ ! -s "$file" ] || kill "$(cat "$file")"
		rm -f "$file"
	done
	jobs -p | xargs -r kill 2>/dev/null
}

# undo runs at any exit of an init that has begun to change the node.
undo() {
	local status=$? deadline=$((SECONDS + stop_seconds)) module
	trap '' HUP INT QUIT PIPE TERM
	set +e
	echo NotReady >$status_file
	stop_daemons
	# The daemons hold the driver until they have ended.
	until unload; do
		[ $SECONDS -lt $deadline ] || fail "$busy is in use, so the driver stays loaded and its root mounted"
		sleep 1
	done
	# The kernel lists the newest module first. One that something else has come to use stays.
	cut -d ' ' -f 1 /proc/modules | while read -r module; do
		case " $brought " in *" $module "*) rmmod "$module" 2>/dev/null ;; esac
	done
	remove_firmware
	unmount_root || status=1
	rm -f $status_file $pid_file
	say "the driver is unloaded"
	exit $status
}

# absent_kernel_modules names the kernel's own modules in this image that are not loaded.
absent_kernel_modules() {
	sed -n 's,^kernel/[^:]*/\([^/:]*\)\.ko[^/:]*:.*,\1,p' "/lib/modules/$kernel/modules.dep" | tr - _ | while read -r module; do
		is_loaded "$module" || printf '%s ' "$module"
	done
}

rdma_is_ready() {
	if [ "${USE_HOST_MOFED:-}" = true ]; then is_loaded mlx5_core; else [ -e /run/mellanox/drivers/.driver-ready ]; fi
}

init() {
	local module
	check_request
	take_lock
	echo NotReady >$status_file
	unload || fail "an earlier driver is loaded, and its $busy is in use"
	unmount_root
	# The node keeps some of these, and their numbers may be other processes' by now.
	rm -f "${daemon_pid_files[@]}"
	brought=$(absent_kernel_modules)

	trap undo EXIT
	apply_options
	# The firmware's path leads through the driver's root, so that comes before the modules.
	publish_root
	place_firmware
	for module in nvidia nvidia-modeset "${modules[@]}"; do
		modprobe "$module" || fail "$module did not load; the node's dmesg says why"
	done
	if [ "${GPU_DIRECT_RDMA_ENABLED:-}" = true ] && rdma_is_ready; then
		modprobe "$peer_memory" || say "warning: $peer_memory did not load, and is left to its own container"
	fi
	make_devices
	start_daemons
	echo Ready >$status_file
	say "driver $release is ready"
	while :; do pause 86400; done
}

# When OFED is reloaded, the probe fails and Kubernetes starts this again.
reload_nvidia_peermem() {
	need_peer_memory
	until rdma_is_ready && is_loaded nvidia && [ -e "$root$set_file" ]; do
		say "waiting for the driver and for OFED"
		pause 10
	done
	# That root has the Operator's options.
	chroot $root modprobe "$peer_memory" || fail "$peer_memory did not load; the node's dmesg says why"
	say "$peer_memory is loaded"
	while :; do pause 86400; done
}

# Without OFED's driver a restart would not help.
probe_nvidia_peermem() {
	! is_loaded mlx5_core || is_loaded "${peer_memory:-nvidia-peermem}" || fail "${peer_memory:-nvidia-peermem} is not loaded"
}

trap 'exit 0' HUP INT QUIT TERM
case $* in
init | 'init -a' | 'init --accept-license' | reload_nvidia_peermem | probe_nvidia_peermem) "$1" ;;
*) say "usage: nvidia-driver init | reload_nvidia_peermem | probe_nvidia_peermem" && exit 2 ;;
esac
