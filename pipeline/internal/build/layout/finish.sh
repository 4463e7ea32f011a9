# shellcheck shell=sh disable=SC2154
export LC_ALL=C
umask 022
work=$out/finishing

# Work on a copy. That parts hard links, which may need different run paths,
# and leaves the file whole if a tool fails.
begin() {
	file=$1
	cp "$out/root$file" "$work"
	chmod u+w "$work"
}

end() {
	chmod --reference="$out/root$file" "$work"
	mv -f "$work" "$out/root$file"
	file=
}

file=
trap '[ -z "$file" ] || printf "could not finish %s\n" "$file" >&2' EXIT

split_debug() {
	mkdir -p "$out/root${1%/*}"
	objcopy --only-keep-debug "$work" "$out/root$1"
	chmod 644 "$out/root$1"
	strip_symbols
	objcopy --add-gnu-debuglink="$out/root$1" "$work"
}

strip_symbols() {
	strip --strip-unneeded "$work"
}

# Always last: binutils can break a file that patchelf has rearranged.
set_run_path() {
	if [ -n "$1" ]; then
		patchelf --set-rpath "$1" "$work"
	else
		patchelf --remove-rpath "$work"
	fi
}

# Prints the package that holds a file. dpkg may know it under another name,
# with or without /usr.
owner_of() {
	real=$(readlink -f "$1")
	for name in "$real" "${real#/usr}" "$1" "/usr$1" "${1#/usr}"; do
		owner=$(dpkg-query --search "$name" 2>/dev/null | sed -n '/^diversion \|^local diversion /d; s/[:,] .*//p' | sed -n 1p)
		if [ -n "$owner" ]; then
			printf '%s' "$owner"
			return
		fi
	done
}

# Records a soname, its path and its dpkg package, and copies what dpkg knows of
# its versions. The other arguments are directories to try before the loader's cache.
system_library() {
	soname=$1 found='' package=''
	shift
	for dir; do
		if [ -f "$dir/$soname" ]; then
			found=$dir/$soname
			break
		fi
	done
	if [ -z "$found" ]; then
		found=$(PATH=$PATH:/sbin:/usr/sbin ldconfig -p 2>/dev/null | while read -r name kind; do
			case $name:$kind in "$soname":*64*" => "*) printf '%s\n' "${kind#* => }" ;; esac
		done | sed -n 1p)
	fi
	[ -n "$found" ] || return 0
	if command -v dpkg-query >/dev/null; then
		package=$(owner_of "$found")
		# A library that no package holds would not be on a node.
		[ -n "$package" ] || return 0
		for kind in symbols shlibs; do
			dpkg-query --control-show "$package" "$kind" >"$out/dpkg/${package%:*}.$kind" 2>/dev/null || :
		done
	elif command -v rpm >/dev/null; then
		rpm --query --file "$(readlink -f "$found")" >/dev/null 2>&1 || return 0
	fi
	printf '%s\t%s\t%s\n' "$soname" "$found" "${package%:*}" >>"$out/system-libraries"
}

mkdir -p "$out/dpkg"
