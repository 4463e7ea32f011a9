# Chooses each kernel's modules, and links the user space of the driver that is
# running. It runs after an install and at boot, and writes only what differs.
#
# Usage: select [installed | removed]

# remember puts the installed driver package's set first, and forgets those that are gone.
remember() {
	id=$(field release "$wanted")_$(field kernel "$wanted")
	update "$state/sets/$id" <"$wanted"
	{ echo "$id"; sets | sed 's,.*/,,' | grep -vxF "$id"; } | update "$state/order"
	for file in "$state"/sets/*; do
		grep -qxF "${file##*/}" "$state/order" || rm -f "$file"
	done
}

# The last override that depmod reads wins, and this file's name sorts after those of the module packages.
overrides=/etc/depmod.d/$stack.driver.conf

index_modules() {
	for kernel in $(kernels); do
		depmod -a "$kernel" || say "depmod failed for $kernel; run it again by hand" >&2
	done
}

choose_modules() {
	for kernel in $(kernels); do
		! chosen=$(set_with kernel "$kernel") || grep '^override ' "$chosen"
	done | update "$overrides" && index_modules
}

# list_links WHEN SET prints each link and its target.
list_links() {
	field "link $1" "$2" | while read -r glob dir; do
		for target in $glob; do
			[ ! -e "$target" ] || echo "$dir/${target##*/} $target"
		done
	done
}

# make_links makes the links on standard input, and removes the others of ours.
make_links() {
	links=$(awk '!seen[$1]++')
	changed=
	[ ! -f "$state/links" ] || while read -r link target; do
		[ -L "$link" ] && [ "$(readlink "$link")" = "$target" ] || continue
		printf '%s\n' "$links" | cut -d ' ' -f 1 | grep -qxF "$link" && continue
		rm -f "$link"
		changed=yes
		case ${link%/*} in /usr/bin | /usr/sbin | /usr/lib64) ;; *) rmdir "${link%/*}" 2>/dev/null ;; esac
	done <"$state/links"
	while read -r link target; do
		[ -n "$link" ] && [ "$(readlink "$link")" != "$target" ] || continue
		if [ -e "$link" ] && [ ! -L "$link" ]; then
			say "$link is not ours, and stays; remove the driver that it belongs to, and run $0" >&2
			continue
		fi
		mkdir -p "${link%/*}" && ln -sfn "$target" "$link.$$~" && mv -fT "$link.$$~" "$link"
		changed=yes
	done <<LINKS
$links
LINKS
	printf '%s\n' "$links" | update "$state/links"
	[ -z "$changed" ] || ldconfig
}

link_user_space() {
	current=$(loaded_set || set_with kernel "$(uname -r)" || echo "$wanted")
	{
		list_links current "$current"
		for one in $(sets); do
			list_links always "$one"
		done
	} | make_links
}

# start loads the driver on a node that runs none. A running one stays until the reboot.
start() {
	systemctl daemon-reload
	if running=$(loaded_set); then
		[ "$(field release "$running")" != "$(field release "$wanted")" ] || return 0
	elif chosen=$(set_with kernel "$(uname -r)"); then
		for module in $(field load "$chosen"); do
			modprobe "$module" || say "$module is installed but did not load; dmesg says why" >&2
		done
		for unit in $(field unit "$wanted"); do
			systemctl start --no-block "$unit"
		done
		return 0
	fi
	echo '*** System restart required ***' >/run/reboot-required
	grep -qsxF "$name" /run/reboot-required.pkgs || echo "$name" >>/run/reboot-required.pkgs
	say "reboot to run driver $(field release "$wanted") on kernel $(kernels | head -n 1)"
}

case ${1:-} in
removed)
	make_links </dev/null
	rm -f "$overrides" "/etc/apt/preferences.d/$name" "/etc/apt/apt.conf.d/01$name-keep"
	index_modules
	;;
installed)
	remember
	choose_modules
	link_user_space
	! booted || start
	;;
*)
	choose_modules
	link_user_space
	;;
esac
exit 0
