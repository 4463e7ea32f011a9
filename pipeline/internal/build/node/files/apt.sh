# apt runs this around its commands.
#
# Usage: apt refresh    after an update or an install: rewrites the hold and what autoremove must keep
#        apt tell       before an upgrade: says what waits, and why

# The kernel that a package depends on, from paragraphs with Package, Version and Depends.
kernel_of='
	/^Package:/ { package = $2 }
	/^Version:/ { version = $2 }
	/^Depends:/ && match($0, /[ ,]linux-image-[0-9][^ ,]*/) { kernel = substr($0, RSTART + 13, RLENGTH - 13) }
	/^$/ { if (kernel != "") print package, version, kernel; kernel = "" }'

# metas lists the installed packages that follow the distro's newest kernel, each with its version and kernel.
metas() {
	dpkg-query -W -f '${db:Status-Status} Package: ${Package}\nVersion: ${Version}\nDepends: ${Depends}\n\n' 'linux-image-[a-z]*' 2>/dev/null |
		sed 's/^installed //' | awk "$kernel_of"
}

# offers PACKAGE lists its versions in the archive in the same way, the newest first.
offers() { apt-cache show "$1" 2>/dev/null | awk "$kernel_of"; }

# allow PACKAGE VERSION PRIORITY
allow() { printf 'Package: %s\nPin: version %s\nPin-Priority: %s\n\n' "$@"; }

# A new kernel arrives as a dependency of the driver package. The distro's package follows once the modules are in.
hold() {
	echo "# Written by $0. Kernels wait until their modules are installed."
	[ "$(field hold "$wanted")" = yes ] || return 0
	metas | while read -r meta installed _; do
		allow "$meta" "$installed" 500
		offers "$meta" | while read -r _ version kernel; do
			! set_with kernel "$kernel" >/dev/null || allow "$meta" "$version" 500
		done
		allow "$meta" '*' 1
	done
}

# A module package depends on its kernel, so only the kernels that apt would keep anyway may keep theirs.
kept_kernels() {
	uname -r
	kernels | head -n 2
	metas | cut -d ' ' -f 3
	{ apt-mark showmanual; apt-mark showhold; } | sed -n 's/^linux-image-//p'
}

keep() {
	echo "// Written by $0. A kernel keeps its modules, and the running driver its user space."
	{
		loaded_set
		for kernel in $(kept_kernels); do
			set_with kernel "$kernel"
		done
	} | while read -r one; do
		field needs "$one"
	done | sort -u | sed 's/[.+]/[&]/g; s/.*/APT::NeverAutoRemove:: "^&$";/'
}

newer() { dpkg --compare-versions "$1" gt "$2"; }

waiting_kernels() {
	# The kernel that the next upgrade brings with its modules does not wait.
	coming=$(apt-cache show --no-all-versions "$(field package "$wanted")" 2>/dev/null | awk "$kernel_of" | cut -d ' ' -f 3)
	metas | while read -r meta installed _; do
		offers "$meta" | head -n 1 | while read -r _ version kernel; do
			newer "$version" "$installed" && [ "$kernel" != "$coming" ] && ! set_with kernel "$kernel" >/dev/null || continue
			echo "kernel $kernel waits, with any security fix in it, until its modules are published. To take it without them: apt-get install $meta=$version"
		done
	done
}

waiting_driver() {
	release=$(field release "$wanted")
	pinned=$(dpkg-query -W -f '${db:Status-Status} ${Package} ${Version}\n' | awk -v start="$release-" \
		'$1 == "installed" && index($3, start) == 1 && index($2, stack "-") != 1 { print $2 }' stack="$stack")
	# shellcheck disable=SC2086
	[ -z "$pinned" ] || apt-cache madison $pinned | awk '{ sub(/-.*/, "", $3); print $3 }' | sort -uV | tail -n 1 | while read -r offered; do
		newer "$offered" "$release" || continue
		echo "driver $offered waits, with any security fix in it, because the modules are $release. To take it, publish its modules, then: apt-get install $stack-pin-nv$offered && apt-get install $(field package "$wanted")"
	done
}

waiting() {
	[ "$(field hold "$wanted")" != yes ] || waiting_kernels
	[ "$(field vendor "$wanted")" != yes ] || waiting_driver
}

[ -f "$wanted" ] || exit 0
case ${1:-} in
refresh)
	[ "$(id -u)" = 0 ] || exit 0
	hold | update "/etc/apt/preferences.d/$name"
	keep | update "/etc/apt/apt.conf.d/01$name-keep"
	waiting | update "$state/waiting"
	;;
tell)
	[ ! -f "$state/waiting" ] || sed -n "/./s/^/$name: /p" "$state/waiting"
	newest=$(kernels | head -n 1)
	if [ -n "$newest" ] && [ -n "$(field kernel "$wanted")" ] && ! set_with kernel "$newest" >/dev/null; then
		say "kernel $newest is the default at boot, and has no GPU modules. Publish them, or remove it."
	fi
	;;
esac
exit 0
