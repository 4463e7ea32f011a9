# shellcheck shell=bash
# Runs the host's scripts in a guest. A request is a line with a script in
# base64, and the answer a line with its exit status and its output in base64.
port=/dev/virtio-ports/gdrstack
until [ -e $port ]; do sleep 1; done
exec 3<>$port
work=$(mktemp -d)
echo 0 >&3
while read -r request <&3; do
	base64 -d <<<"$request" >"$work/script"
	cd "$(mktemp -d)" || exit
	# The console shows how far a script came that never ends.
	bash "$work/script" </dev/null 2>&1 3>&- 4>"$work/data" | tee "$work/output" >/dev/console
	printf '%s ' "${PIPESTATUS[0]}" >&3
	cat "$work/output" "$work/data" | base64 -w 0 >&3
	echo >&3
done
