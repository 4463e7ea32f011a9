# shellcheck shell=sh
# Runs "$@" with both its streams on stdout. Dagger keeps only the end of what a
# failed command printed, so a copy goes to the cache volume at $1, and a
# failure names that copy on stderr. $2 is "setup" or "run".
logs=$1 role=$2
shift 2
unset GDRSTACK_RUN
umask 022
copy=$(mktemp "$logs/XXXXXXXXXXXX") && mkfifo /dev/shm/log || exit 125
tee "$copy" </dev/shm/log &
copier=$!
exec 3>/dev/shm/log
rm /dev/shm/log
before=$(printf '%s/\n' /*)

"$@" >&3 2>&3 3>&-
status=$?

exec 3>&-
# A process that the command left behind may hold the pipe open.
(sleep 5 && kill "$copier") >/dev/null 2>&1 &
wait "$copier"
if [ "$status" != 0 ]; then
	echo "$copy" >&2
	exit "$status"
fi
rm -f "$copy"

# Dagger keeps the file system that a command leaves, though nothing reads a step's last one.
# So what that command added to /, such as a build tree, goes. Every mount was there before.
if [ "$role" = run ]; then
	for entry in /*; do
		case $before in *"$entry/"*) ;; *) rm -rf "$entry" 2>/dev/null ;; esac
	done
fi
exit 0
