package userns

import (
	"errors"
	"math"
	"os"
	"slices"
	"syscall"

	"github.com/moby/sys/user"
)

// New returns a user namespace for Command, which lasts while it is open or has a process.
// An ordinary user's is like that of Enter. In root's, each user and group keeps its number.
func New() (*os.File, error) {
	if os.Geteuid() != 0 {
		return create()
	}
	users, userErr := sameIDs("/proc/self/uid_map")
	groups, groupErr := sameIDs("/proc/self/gid_map")
	if err := errors.Join(userErr, groupErr); err != nil {
		return nil, err
	}
	return open(syscall.SysProcAttr{UidMappings: users, GidMappings: groups, GidMappingsEnableSetgroups: true}, nil)
}

// Command returns a command line that runs args as root of an open namespace, with mounts of its own.
func Command(namespace *os.File, args ...string) []string {
	handle := "--user=" + pathOf(namespace.Fd())
	return slices.Concat([]string{"nsenter", handle, "--preserve-credentials", "--", "unshare", "--mount", "--"}, args)
}

// sameIDs maps each id that this process's namespace has to itself.
func sameIDs(path string) ([]syscall.SysProcIDMap, error) {
	ranges, err := user.ParseIDMapFile(path)
	var same []syscall.SysProcIDMap
	for _, r := range ranges {
		// runc takes a namespace that has every id for the host's own.
		same = append(same, syscall.SysProcIDMap{ContainerID: int(r.ID), HostID: int(r.ID), Size: int(min(r.Count, math.MaxInt32))})
	}
	return same, err
}
