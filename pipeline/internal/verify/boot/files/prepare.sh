# shellcheck shell=sh disable=SC2154
# Runs in a guest before any module under test. For each of its two parts it
# prints a line: "yes", or why not.
PATH=/usr/sbin:/usr/bin:/sbin:/bin
helpers=${0%/*}/$(uname -r)

load_helper() {
	helper=$1
	shift
	if [ -f "$helpers/$helper.ko" ]; then
		insmod "$helpers/$helper.ko" "$@"
	else
		cat "$helpers/$helper.error"
		false
	fi
}

enforce_signatures() {
	serial=
	while read -r id rest; do
		case $rest in *" .secondary_trusted_keys:"*) serial=$((0x$id)) ;; esac
	done </proc/keys
	[ -n "$serial" ] || { echo "the kernel has no keyring for a site's certificate"; return 1; }
	# These dependencies are not under test and may be unsigned, so they load before the kernel would refuse them.
	for module in $foreign; do modprobe "$module"; done
	load_helper open_keyring "serial=$serial" &&
		keyctl padd asymmetric '' "$serial" <"$certificate" &&
		echo 1 >/sys/module/module/parameters/sig_enforce || return
	case $(LC_ALL=C load_helper open_keyring 2>&1) in
	*"Key was rejected"* | *"Required key"*) ;;
	*) echo "the kernel still takes an unsigned module" && false ;;
	esac
}

report() {
	part=$1
	shift
	why=$("$@" 2>&1) && why=yes
	printf '%s\n' "gdrstack: $part ${why##*
}"
}

report device load_helper fake_device "vendor=$vendor" "class=$class"
[ -z "$certificate" ] || report signatures enforce_signatures
