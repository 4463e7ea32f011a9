#!/bin/bash
# Usage: take.sh RELEASE DIRECTORY GROUPS
#
# Copies what the driver's manifest lists for those groups, and makes its links.
set -euo pipefail
release=$1 to=$2 groups=" $3 "

fail() {
	echo "error: $*" >&2
	exit 1
}

manifest=.manifest
[ -f $manifest ] || manifest=MANIFEST
[ -f $manifest ] || fail "the source has no manifest, so it is not NVIDIA's driver"
found=$(sed -n 2p $manifest)
[ "$found" = "$release" ] || fail "the source is of driver $found, not $release"

# The runfile is flat, and the archive sorts the same files into directories.
copy() {
	local dir
	for dir in . lib bin sbin; do
		if [ -f "$dir/$name" ]; then
			install -D -m "$1" "$dir/$name" "$to/$2/${name##*/}"
			return
		fi
	done
	fail "the manifest lists $name, which the source lacks"
}

mkdir -p "$to/lib"
# After the header, a line is: name, mode, type, fields of that type, MODULE:group.
while read -r -a fields; do
	[[ ${#fields[@]} -ge 4 && " ${fields[*]} " != *' COMPAT32 '* ]] || continue
	name=${fields[0]} type=${fields[2]} group=${fields[${#fields[@]} - 1]#MODULE:}
	case $type:$name in
	FIRMWARE:* | *:libnvidia-cfg.so* | *:nvidia-modprobe | *:nvidia-bug-report.sh) ;;
	*) [[ $groups = *" $group "* ]] || continue ;;
	esac
	case $type in
	OPENCL_*) ;;
	FIRMWARE) copy 644 firmware ;;
	UTILITY_BINARY | NVIDIA_MODPROBE) copy 755 bin ;;
	*_LIB) copy 755 lib ;;
	CUDA_SYMLINK | *_LIB_SYMLINK) ln -s "${fields[${#fields[@]} - 2]}" "$to/lib/$name" ;;
	esac
done < <(tail -n +9 $manifest)
