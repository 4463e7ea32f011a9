# shellcheck shell=bash disable=SC2154
# Runs where $kernel is installed. Copies to $out those of its own modules that the
# modules of $packages need, which are unpacked in $files.
set -euo pipefail
PATH=/usr/sbin:/usr/bin:/sbin:/bin
dir=/lib/modules/$kernel

for package in $packages; do
	needs=$(modinfo -F depends "$files$dir"/*/"$package"/*.ko*)
	for needed in ${needs//,/ }; do
		# The kernel has none of ours, nor the dummy against which gdrdrv is linked.
		modinfo -k "$kernel" -n "$needed" >/dev/null 2>&1 || continue
		modprobe -S "$kernel" --show-depends --ignore-install "$needed"
	done
done | sed -n 's/^insmod \([^ ]*\).*/\1/p' | sort -u | while read -r module; do
	install -D -m 644 "$module" "$out$dir/${module#*"$dir/"}"
done

for index in "$dir"/modules.{order,builtin,builtin.modinfo}; do
	[ ! -f "$index" ] || install -D -m 644 "$index" "$out$index"
done
for licence in /usr/share/doc/linux-*"$kernel"*/copyright /usr/share/licenses/kernel*/*; do
	[ ! -f "$licence" ] || install -D -m 644 "$licence" "$out$licence"
done
