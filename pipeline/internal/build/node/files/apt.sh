# apt runs this around its commands.
#
# Usage: apt refresh    after an update or an install: rewrites the hold, and what autoremove must keep
#        apt tell       says what waits, and why
#        apt incoming   before dpkg runs, with the package files on standard input

# kernel_of reads packages' paragraphs, and prints name, version and kernel of each that depends on one.
# A package that a failed dpkg run left unconfigured counts as installed, or it would lose its hold.
kernel_of() {
	awk '
		/^Package:/ { package = $2 }
		/^Status:/ && $4 ~ /^(not-installed|config-files)$/ { package = "" }
		/^Version:/ { version = $2 }
		/^Depends:/ && match($0, /[ ,]linux-(image|headers)-[0-9][^ ,]*/) {
			kernel = substr($0, RSTART, RLENGTH)
			sub(/^.linux-[a-z]*-/, "", kernel)
		}
		/^$/ { if (package != "" && kernel != "" && kernel !~ /-dbg$/) print package, version, kernel; kernel = "" }'
}

# metas lists the installed packages that follow the distro's newest kernel, and so have none in their name.
# The headers' packages count too, since newer headers depend on their kernel.
metas() {
	dpkg-query -W -f 'Package: ${Package}\nStatus: ${Status}\nVersion: ${Version}\nDepends: ${Depends}\n\n' 'linux-image-*' 'linux-headers-*' 2>/dev/null |
		kernel_of | grep -v '^[^ ]*[0-9]\.[0-9]*\.[0-9]'
}

# pin PACKAGES VERSION PRIORITY
pin() { printf '\nPackage: %s\nPin: version %s\nPin-Priority: %s\n' "$@"; }

# A new kernel arrives as a dependency of the driver package. The distro's package follows once the modules are in.
hold_kernel() {
	metas | while read -r meta installed _; do
		pin "$meta" "$installed" 500
		apt-cache show "$meta" | kernel_of | while read -r _ version kernel; do
			# Other DKMS modules need the headers in the same upgrade as the kernel.
			if set_with kernel "$kernel" >/dev/null || { [ "$kernel" = "$coming" ] && [ "${meta#linux-headers-}" != "$meta" ]; }; then
				pin "$meta" "$version" 500
			fi
		done
		pin "$meta" '*' 1
	done
}

preferences() {
	echo "# Written by $0. Kernels wait for their modules, and no upgrade brings another driver."
	[ "$(field hold "$wanted")" != yes ] || hold_kernel
	# Without this pin, full-upgrade would remove the node's driver for a package that wants a newer one.
	replaced=$(field replaces "$wanted" | xargs)
	[ -z "$replaced" ] || pin "$replaced" '*' -1
}

# A module package depends on its kernel, so only the kernels that apt would keep anyway may keep theirs.
kept_kernels() {
	uname -r
	kernels | sed 2q
	metas | cut -d ' ' -f 3
	{ apt-mark showmanual; apt-mark showhold; } | sed -n 's/^linux-image-//p'
}

# origins prints the Origin of each repository that offers the driver package.
origins() {
	offering=$(apt-cache madison "$package" | sed 's/.*| //')
	# shellcheck disable=SC2016
	apt-get indextargets --format '$(ORIGIN)|$(DESCRIPTION)' 'Created-By: Packages' | while IFS='|' read -r origin index; do
		! printf '%s\n' "$offering" | grep -qxF "$index" || echo "$origin"
	done | grep -x '[A-Za-z0-9._ -]\{1,\}' | sort -u
}

settings() {
	echo "// Written by $0. A kernel keeps its modules, and the running driver its user space."
	{
		set_with release "$(loaded)"
		for kernel in $(kept_kernels | sort -u); do
			set_with kernel "$kernel"
		done
	} | xargs -r sed -n 's/^needs //p' | sort -u | sed 's/[.+]/[&]/g; s/.*/APT::NeverAutoRemove:: "^&$";/'
	echo "// A new kernel arrives with the driver package, so unattended upgrades must be allowed that."
	origins | sed 's/.*/Unattended-Upgrade::Origins-Pattern:: "origin=&";/'
}

newer() { dpkg --compare-versions "$1" gt "$2"; }

# find_coming sets coming to the new kernel that the next driver package brings, or missing to one that it cannot get.
find_coming() {
	coming=$(apt-cache show --no-all-versions "$package" 2>/dev/null | kernel_of | cut -d ' ' -f 3) missing=
	have=$(field kernel "$wanted")
	if [ -z "$coming" ] || [ -z "$have" ] || [ "$coming" = "$have" ] || apt-mark showhold | grep -qxF "$package"; then
		coming=
	elif [ ! -f "/lib/modules/$coming/modules.order" ] && ! apt-cache madison "linux-image-$coming" 2>/dev/null | grep -q .; then
		missing=$coming coming=
	fi
}

waiting_kernels() {
	metas | sort -r | while read -r meta installed _; do
		# What apt would take with no hold, which leaves out backports.
		apt-cache -o Dir::Etc::PreferencesParts=/dev/null show --no-all-versions "$meta" 2>/dev/null | kernel_of | while read -r _ version kernel; do
			if newer "$version" "$installed" && [ "$kernel" != "$coming" ] && ! set_with kernel "$kernel" >/dev/null; then
				echo "kernel $kernel waits, with any security fix in it, until its modules are published. To take it without them: apt-get install $meta=$version"
			fi
		done
	done | awk '!named[$2]++'
}

# releases PACKAGE... prints the driver releases in which those packages are on offer, the newest first.
releases() { apt-cache madison "$@" 2>/dev/null | awk '{ sub(/^[0-9]*:/, "", $3); sub(/[-+].*/, "", $3); print $3 }' | sort -ruV; }

# The vendor's packages change only by an install command, which may remove what is in its way.
waiting_vendors_driver() {
	pinned=$(dpkg-query -W -f '${db:Status-Status} ${Package} ${Version}\n' |
		awk -v start="$release-" -v ours="$stack-" '$1 == "installed" && index($3, start) == 1 && index($2, ours) != 1 { print $2 }')
	# shellcheck disable=SC2086
	all=$(releases $pinned)
	offered=$(echo "$all" | grep -m 1 "^$branch\.")
	newer "$offered" "$release" || offered=$(echo "$all" | sed q)
	newer "$offered" "$release" || return 0
	top=$stack-node${package#"$name"}
	[ "$(dpkg-query -W -f '${db:Status-Status}' "$top" 2>/dev/null)" = installed ] || top=$package
	top=$(echo "$top" | sed "s/-nv$branch-/-nv${offered%%.*}-/")
	echo "driver $offered waits, with any security fix in it, because the modules are $release. To take it, publish its modules, then: apt-get install $stack-pin-nv$offered && apt-get install $top"
}

waiting_own_driver() {
	# shellcheck disable=SC2046
	offered=$(releases $(field provides "$wanted") | grep -m 1 "^$branch\.")
	! newer "$offered" "$(releases "$package" | sed q | grep . || echo "$release")" || ! newer "$offered" "$release" ||
		echo "driver $offered waits, with any security fix in it, until the stack has it. To take it, publish it, then: apt upgrade"
}

waiting() {
	release=$(field release "$wanted")
	branch=${release%%.*}
	[ -z "$missing" ] ||
		echo "kernel $missing waits, with any security fix in it, and $package with it, because no source offers it. To take it, add one that does, then: apt upgrade"
	[ "$(field hold "$wanted")" != yes ] || waiting_kernels
	if [ "$(field vendor "$wanted")" = yes ]; then waiting_vendors_driver; else waiting_own_driver; fi
}

[ -f "$wanted" ] || exit 0
package=$(field package "$wanted")
case ${1:-} in
refresh)
	[ "$(id -u)" = 0 ] || exit 0
	rm -f "$state/replacing"
	find_coming
	preferences | update "/etc/apt/preferences.d/$name"
	settings | update "/etc/apt/apt.conf.d/01$name"
	waiting | update "$state/waiting"
	echo "$coming" | update "$state/coming"
	;;
tell)
	[ ! -f "$state/waiting" ] || sed -n "/./s/^/$name: /p" "$state/waiting" >&2
	# apt-get upgrade installs no package of a new name.
	! kernel=$(grep -s . "$state/coming") ||
		say "kernel $kernel comes with its modules in $package. If that is kept back: apt-get upgrade --with-new-pkgs"
	"${0%/*}/select" check
	;;
incoming)
	# apt removes this package before it unpacks that of another branch. The running driver keeps its links meanwhile.
	! grep "/$name-[^/]*\$" >/dev/null || : >"$state/replacing"
	;;
esac
exit 0
