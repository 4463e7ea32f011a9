# A set is one driver release for one kernel, as a driver package described it.
# Each line of its file is a key and a value.
PATH=/usr/sbin:/usr/bin:/sbin:/bin
export LC_ALL=C
umask 022
wanted=/usr/share/$name/set
state=/var/lib/$name

say() { echo "$name: $*"; }

# field KEY SET
field() { sed -n "s/^$1 //p" "$2"; }

# update FILE gives a file the text on standard input, and fails if it had that already.
update() {
	text=$(cat)
	[ ! -f "$1" ] || [ "$text" != "$(cat "$1")" ] || return 1
	mkdir -p "${1%/*}" && printf '%s\n' "$text" >"$1.$$~" && mv -f "$1.$$~" "$1"
}

# sets lists those that are installed whole, the one that was wanted last first.
sets() {
	[ ! -f "$state/order" ] || while read -r one; do
		for dir in $(field dir "$state/sets/$one"); do
			[ -d "$dir" ] || continue 2
		done
		echo "$state/sets/$one"
	done <"$state/order"
}

# set_with KEY VALUE prints the first set that has it.
set_with() {
	for one in $(sets); do
		[ "$(field "$1" "$one")" != "$2" ] || { echo "$one"; return; }
	done
	return 1
}

# kernels lists those that are installed, the newest first.
kernels() {
	for index in /lib/modules/*/modules.order; do
		[ ! -f "$index" ] || basename "${index%/*}"
	done | sort -rV
}

# loaded_set prints a set of the release that the running kernel has loaded.
loaded_set() {
	module=$(field module "$wanted")
	[ -n "$module" ] && [ -f "/sys/module/$module/version" ] && set_with release "$(cat "/sys/module/$module/version")"
}

booted() { [ -d /run/systemd/system ]; }
