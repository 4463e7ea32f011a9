# shellcheck shell=sh disable=SC2154
# DKMS must forget a package's modules before it builds them again. They are saved
# first, and each kernel keeps its copy until a build for it succeeds.
saved=/run/gdrstack-dkms
earlier=/usr/src/.$name.earlier
apt_hooks=/etc/apt/apt.conf.d/50$(printf %s "$name" | tr + _).conf

# save copies the modules of our names from this package, or from one that it takes the place of.
save() {
	for index in /lib/modules/*/modules.order; do
		kernel=${index#/lib/modules/}
		kernel=${kernel%/*}
		for dir in "/lib/modules/$kernel/updates/"*"$kept"; do
			save_from "$dir"
		done
		# A vendor's package stays installed, and looks after its own modules.
		for dir in /var/lib/dkms/*/"kernel-$kernel-"*/module; do
			# Only the architecture may follow, since another kernel has the same name with -64k after it.
			case ${dir##*/"kernel-$kernel-"} in *-*) continue ;; esac
			set -- "${dir%/kernel-*}"/*/source/"$build_script"
			[ ! -e "$1" ] || save_from "$dir"
		done
	done
}

save_from() {
	for module in $modules; do
		for file in "$1/$module".ko*; do
			[ -f "$file" ] || continue
			mkdir -p "$saved/$kernel"
			cp "$file" "$saved/$kernel/" || rm -f "$saved/$kernel/${file##*/}"
		done
	done
}

# keep gives $kernel its saved modules back.
keep() {
	dir=/lib/modules/$kernel/updates/$name$kept
	for module in $modules; do
		for file in "$saved/$kernel/$module".ko*; do
			[ ! -f "$file" ] || { mkdir -p "$dir" && cp "$file" "$dir/"; }
		done
	done
	[ ! -d "$dir" ] || depmod -a "$kernel"
}

keep_all() {
	for kernel in "$saved"/*/; do
		[ ! -d "$kernel" ] || { kernel=$(basename "$kernel") && keep; }
	done
}

drop_kept() {
	for dir in /lib/modules/*/updates/"$name$kept"; do
		[ -d "$dir" ] || continue
		rm -rf "$dir"
		kernel=$(basename "${dir%/updates/*}")
		if [ -e "/lib/modules/$kernel/modules.order" ]; then
			depmod -a "$kernel"
		fi
		rmdir "${dir%/*}" "/lib/modules/$kernel" 2>/dev/null
	done
}

drop_saved() {
	for module in $modules; do
		rm -f "$saved"/*/"$module".ko*
	done
	rmdir "$saved"/*/ "$saved" 2>/dev/null
	rm -rf "$earlier"
}

unregister() {
	if [ -e "/var/lib/dkms/$name/$version" ]; then
		dkms remove -m "$name" -v "$version" --all || echo "dkms could not remove $name/$version" >&2
	fi
}

# apt removes a package before it unpacks the one that takes its place, and tells neither of the other.
# So a removal under apt saves the modules, and apt discards them when it ends.
add_apt_hooks() {
	[ ! -d "${apt_hooks%/*}" ] || cat >"$apt_hooks" <<HOOKS
DPkg::Pre-Invoke:: "mkdir -p $saved && touch $saved/under-apt || true";
DPkg::Post-Invoke:: "rm -rf $saved || true";
HOOKS
}

# A deb with no $drop_script saves nothing, and has removed its modules by now. Its sources are still there.
save_sources() {
	[ -d "/usr/src/$name-$version" ] && [ ! -e "/usr/src/$name-$version/$drop_script" ] || return 0
	rm -rf "$earlier"
	mkdir -p "$earlier/tree" && cp -al "/usr/src/$name-$version" "$earlier/"
}

build_saved_sources() {
	[ -d "$earlier" ] || return 0
	echo "$name: building the earlier release again for $kernel" >&2
	dkms build -m "$name" -v "$version" -k "$kernel" --force --sourcetree "$earlier" --dkmstree "$earlier/tree"
	for dir in "$earlier/tree/$name/$version/$kernel"/*/module; do
		save_from "$dir"
	done
}

tell_kept() {
	for dir in /lib/modules/*/updates/"$name$kept"; do
		[ -d "$dir" ] || continue
		kernel=$(basename "${dir%/updates/*}")
		[ -e "/lib/modules/$kernel/modules.order" ] || continue
		echo "$name: kernel $kernel keeps the modules that it had before, in $dir." >&2
		echo "$name: if they are of another driver release, they do not work with this one's user space or firmware." >&2
		echo "$name: go back to the earlier package, or mend the build (it needs the kernel's headers) and run: dkms install -m $name -v $version -k $kernel" >&2
	done
}

build() {
	unregister
	keep_all
	dkms add -m "$name" -v "$version"
	tried=
	for headers in /lib/modules/*/build/Makefile; do
		[ -e "$headers" ] || continue
		kernel=${headers#/lib/modules/}
		kernel=${kernel%%/*}
		tried=yes
		dkms install -m "$name" -v "$version" -k "$kernel" --force && continue
		echo "$name did not build for $kernel; see /var/lib/dkms/$name/$version/build/make.log" >&2
		build_saved_sources
		keep
	done
	[ -n "$tried" ] || echo "$name built nothing yet: install the kernel's headers" >&2
	tell_kept
	drop_saved
}
