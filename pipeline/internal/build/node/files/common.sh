# A set is one driver release for one kernel, as a driver package described it.
# Each line of its file is a key and a value.
PATH=/usr/sbin:/usr/bin:/sbin:/bin
export LC_ALL=C
umask 022
wanted=/usr/share/$name/set
state=/var/lib/$name

# Messages go to standard error, because programs parse a package manager's standard output.
say() { echo "$name: $*" >&2; }

# field KEY SET
field() { sed -n "s/^$1 //p" "$2"; }

# update FILE gives a file the text on standard input. It writes only if that is a change.
update() {
	text=$(cat)
	[ ! -f "$1" ] || [ "$text" != "$(cat "$1")" ] || return 0
	mkdir -p "${1%/*}" && printf '%s\n' "$text" >"$1.$$~" && mv -f "$1.$$~" "$1"
}

# sets lists the sets whose directories are all there, the most recently installed first.
sets() {
	[ ! -f "$state/order" ] || while read -r id; do
		for dir in $(field dir "$state/sets/$id"); do
			[ -d "$dir" ] || continue 2
		done
		echo "$state/sets/$id"
	done <"$state/order"
}

# set_with KEY VALUE prints the first set that has it.
set_with() { sets | xargs -r grep -lxF "$1 $2" | sed q | grep .; }

# kernels lists the installed kernels, the newest first.
kernels() {
	for index in /lib/modules/*/modules.order; do
		[ ! -f "$index" ] || basename "${index%/*}"
	done | sort -rV
}

# loaded prints the release of the driver in the running kernel.
loaded() { cat "/sys/module/$(field module "$wanted")/version" 2>/dev/null; }
