# shellcheck shell=sh
# Starts with all capabilities in new namespaces. Sets the host name to $1, brings
# loopback up, and runs the rest with an ordinary container's capabilities, less
# mknod: no device filter applies here, so any device that it made would open.
refuse() {
	echo "gdrstack: cannot switch the network off on Dagger: $1"
	echo "  fix: $2, or use --engine dagger:unprivileged"
	exit 125
}
has() { command -v "$1" >/dev/null; }

# 0x8914 is SIOCSIFFLAGS, and 0x41 is IFF_UP with IFF_RUNNING.
loopback_up() {
	if has ip; then
		ip link set lo up
	elif has perl; then
		perl -e 'socket($s, 2, 2, 0) && ioctl($s, 0x8914, $r = pack("a16 s x22", "lo", 0x41)) or die "$!\n"'
	else
		python=$(command -v python3 || command -v /usr/libexec/platform-python) &&
			"$python" -Bc 'import fcntl, socket, struct; fcntl.ioctl(socket.socket(), 0x8914, struct.pack("16sh22x", b"lo", 0x41))'
	fi
}

echo "$1" >/proc/sys/kernel/hostname || exit 125
shift
loopback_up || refuse "loopback did not come up" "add ip, perl or python3 to the root"
has setpriv || refuse "the root has no setpriv" "add util-linux to the root"

# Older versions of setpriv refuse "-all" on a newer kernel.
drop=
for capability in $(setpriv --list-caps); do
	case $capability in
	audit_write | chown | dac_override | fowner | fsetid | kill) ;;
	net_bind_service | net_raw | setfcap | setgid | setpcap | setuid | sys_chroot) ;;
	*) drop=$drop,-$capability ;;
	esac
done
exec setpriv --bounding-set="${drop#,}" --inh-caps="${drop#,}" "$@"
