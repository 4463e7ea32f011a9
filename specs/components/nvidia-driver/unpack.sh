#!/bin/bash
# Usage: unpack.sh [FILE]
#
# Unpacks NVIDIA's archive, its runfile, or a tarball that holds the runfile,
# into the current directory. With no FILE, that directory has one of them already.
set -euo pipefail
shopt -s nullglob

# A runfile is a script, then a compressed tar from the line that the script names.
unpack_runfile() {
	local skip magic program
	skip=$(LC_ALL=C sed -n '1,20s/^skip=\([0-9][0-9]*\)$/\1/p;20q' "$1")
	[ -n "$skip" ] || { echo "error: $1 is not a runfile of NVIDIA's" >&2; exit 1; }
	magic=$(od -A n -t x1 -N 2 < <(tail -n "+$skip" "$1"))
	case $magic in
	' 28 b5') program=zstd ;;
	' fd 37') program=xz ;;
	' 1f 8b') program=gzip ;;
	*) echo "error: the runfile is packed with neither zstd, xz nor gzip" >&2; exit 1 ;;
	esac
	tail -n "+$skip" "$1" | "$program" -d | tar -x --no-same-owner
}

if [ -f "${1:-}" ]; then
	if [ "$(od -A n -t x1 -N 2 "$1")" = ' 23 21' ]; then # a script's #!
		unpack_runfile "$1"
	else
		tar -xf "$1" --no-same-owner --strip-components=1
	fi
fi
for runfile in ./*.run; do
	unpack_runfile "$runfile"
	rm "$runfile"
done
