package userns

import (
	"fmt"
	"os"
	"os/exec"

	"gdrstack/pipeline/internal/base/shell"
)

// No process can leave its user namespace. So Enter leaves a shell behind, the launcher, which runs
// a command for each proxy inside that sends its process id. It finds all else in the proxy's open files:
// 3 closes when the proxy ends, 4 takes the exit code, 5 holds the command, and 6 to 8 are its streams.
// Those are copies, since a shell moves its own 0 and 1 for each redirection.
const (
	launcherScript = `trap '' INT QUIT
while read -r proxy; do
	(
		files=/proc/$proxy/fd
		exec 3<"$files/3" 4>"$files/4"
		. "$files/5" <"$files/6" >>"$files/7" 2>>"$files/8" 3<&- 4>&- &
		command=$!
		{ read -r _ <&3; kill "$command"; } &
		watcher=$!
		wait "$command"
		status=$?
		kill "$watcher"
		echo "$status" >&4
	) &
done`
	// $0 is the launcher's input, and $1 the command.
	proxyScript = `set -e
dir=$(mktemp -d)
mkfifo "$dir/life" "$dir/status"
printf 'exec %s\n' "$1" >"$dir/command"
exec 3<>"$dir/life" 4<>"$dir/status" 5<"$dir/command" 6<&0 7>&1 8>&2
rm -r "$dir"
echo $$ >"$0"
read -r status <&4
exit "$status"`
)

// launcherInput is the path of the launcher's input, once Enter has started the program again.
var launcherInput string

// Outside returns a command line that runs args as the user who called Enter, outside the namespace.
// Inside, ssh would take root's name and home, and refuse the files of the real root, whom it sees as nobody.
// The command has the program's first directory and environment. Its streams cannot be sockets, and
// it gets SIGTERM if the returned command is killed.
func Outside(args ...string) []string {
	if launcherInput == "" {
		return args
	}
	return []string{"/bin/sh", "-c", proxyScript, launcherInput, shell.Join(args...)}
}

// startLauncher returns the input of a launcher, which ends when that is closed.
func startLauncher() (*os.File, error) {
	requests, input, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer requests.Close()
	launcher := exec.Command("/bin/sh", "-c", launcherScript, "gdrstack-launcher")
	launcher.Stdin = requests
	if err := launcher.Start(); err != nil {
		_ = input.Close()
		return nil, err
	}
	return input, nil
}

// pathOf names one of this process's open files to other processes.
func pathOf(fd uintptr) string { return fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), fd) }
