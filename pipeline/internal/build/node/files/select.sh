# Chooses each kernel's modules, and links the user space of the driver that is
# running. It writes only what differs.
#
# Usage: select              at boot, and after each transaction
#        select installed    after the driver package was installed
#        select check        only says if the default kernel lacks modules
#        select removed      before the driver package goes

# remember puts the installed driver package's set first, and forgets those that are gone.
remember() {
	first=$(field release "$wanted")_$(field kernel "$wanted")
	update "$state/sets/$first" <"$wanted"
	{ echo "$first"; sets | sed 's,.*/,,' | grep -vxF "$first"; } | update "$state/order"
	for file in "$state"/sets/*; do
		grep -qxF "${file##*/}" "$state/order" || rm -f "$file"
	done
}

# The last override that depmod reads wins, and this file's name sorts after those of the module packages.
overrides=/etc/depmod.d/$stack.driver.conf

index_modules() {
	for kernel; do
		[ ! -f "/lib/modules/$kernel/modules.order" ] || depmod -a "$kernel" || say "depmod failed for $kernel; run it again by hand"
	done
}

# choose_modules indexes only the kernels whose choice is new, since that takes seconds.
choose_modules() {
	before=$(cat "$overrides" 2>/dev/null)
	stale='' lines=''
	for kernel in $(kernels); do
		own=$(set_with kernel "$kernel" | xargs -r grep '^override ')
		[ -n "$own" ] || continue
		lines=$(printf '%s\n' "$lines" "$own")
		case $before in *"$own"*) ;; *) stale="$stale $kernel" ;; esac
	done
	[ -z "$before$lines" ] || printf '%s\n' "# Written by $0.$lines" | update "$overrides"
	# shellcheck disable=SC2086
	index_modules $stale
}

# list_links WHEN SET prints each link and its target.
list_links() {
	field "link $1" "$2" | while read -r glob dir; do
		for target in $glob; do
			[ ! -e "$target" ] || echo "$dir/${target##*/} $target"
		done
	done
}

# make_dir notes each directory that it makes.
make_dir() {
	[ -d "$1/" ] || { make_dir "${1%/*}" && mkdir "$1" && echo "$1" >>"$state/dirs"; }
}

remove_empty_dirs() {
	[ ! -f "$state/dirs" ] || sort -ru "$state/dirs" | while read -r dir; do
		rmdir "$dir" 2>/dev/null || [ ! -d "$dir" ] || echo "$dir"
	done | update "$state/dirs"
}

# make_links makes the links on standard input, and then removes the others of ours.
make_links() {
	links=$(awk '!seen[$1]++')
	changed=
	while read -r link target; do
		if [ -z "$link" ] || [ "$(readlink "$link")" = "$target" ]; then
			continue
		elif [ -e "$link" ] && [ ! -L "$link" ]; then
			say "$link is not ours, and stays; remove the driver that it belongs to, and run $0"
		else
			make_dir "${link%/*}" && ln -sfn "$target" "$link.$$~" && mv -fT "$link.$$~" "$link"
			changed=yes
		fi
	done <<LINKS
$links
LINKS
	[ ! -f "$state/links" ] || while read -r link target; do
		case $links in *"$link $target"*) continue ;; esac
		[ "$(readlink "$link")" != "$target" ] || { rm -f "$link"; changed=yes; }
	done <"$state/links"
	printf '%s\n' "$links" | update "$state/links"
	[ -z "$changed" ] || { remove_empty_dirs; ldconfig; }
}

link_user_space() {
	current=$(set_with release "$(loaded)" || set_with kernel "$(uname -r)" || echo "$wanted")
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
	release=$(field release "$wanted") kernel=$(field kernel "$wanted")
	# A set of DKMS modules names no kernel, and has been built for the running one.
	kernel=${kernel:-$(uname -r)}
	if [ "$kernel" = "$(uname -r)" ]; then
		[ -n "$(loaded)" ] || for module in $(field load "$wanted"); do
			modprobe "$module" || say "$module is installed but did not load; dmesg says why"
		done
		case $(loaded) in "$release" | '')
			for unit in $(field unit "$wanted"); do
				systemctl start --no-block "$unit"
			done
			return
			;;
		esac
	fi
	echo '*** System restart required ***' >/run/reboot-required
	grep -qsxF "$name" /run/reboot-required.pkgs || echo "$name" >>/run/reboot-required.pkgs
	say "reboot to run driver $release on kernel $kernel"
}

# check_default_kernel says when the next boot would have no driver.
check_default_kernel() {
	newest=$(kernels | sed q)
	[ -z "$newest" ] || [ -z "$(field kernel "$wanted")" ] || set_with kernel "$newest" >/dev/null ||
		say "kernel $newest is the default at boot, and has no GPU modules. Publish them and upgrade, or remove that kernel."
}

# check_headers says when a node's other DKMS modules would be missing at the next boot.
check_headers() {
	newest=$(kernels | sed q)
	[ ! -d /var/lib/dkms ] || [ ! -e "/lib/modules/$(uname -r)/build" ] || [ -e "/lib/modules/$newest/build" ] ||
		say "kernel $newest has no headers yet, so DKMS has built nothing for it. Upgrade again, or install them, before you reboot."
}

# check_rollback says when the next boot would not bring what was just installed.
check_rollback() {
	newest=$(kernels | sed q)
	other=$(set_with kernel "$newest") && [ "$newest" != "$(field kernel "$wanted")" ] || return 0
	say "kernel $newest is still the default at boot, with driver $(field release "$other"). Remove it to boot $(field kernel "$wanted")."
}

[ -f "$wanted" ] || exit 0
case ${1:-} in
check) check_default_kernel ;;
removed)
	make_links </dev/null
	rm -f "$overrides" "/etc/apt/preferences.d/$name" "/etc/apt/apt.conf.d/01$name"
	# shellcheck disable=SC2046
	index_modules $(kernels)
	;;
installed)
	rm -f "$state/replacing"
	remember
	choose_modules
	link_user_space
	[ ! -d /run/systemd/system ] || start
	check_rollback
	check_headers
	check_default_kernel
	;;
*)
	# Otherwise a file system that is not mounted yet would lose the node all its links.
	for dir in $(field dir "$wanted"); do
		[ -d "$dir" ] || { say "$dir is missing, so nothing was changed"; exit 0; }
	done
	choose_modules
	link_user_space
	;;
esac
exit 0
