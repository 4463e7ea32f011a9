package emulate

import (
	"errors"
	"math"
	"os"
	"syscall"

	"github.com/moby/sys/user"
)

// sameIDs starts a process in new user and mount namespaces, where each user and group keeps its number.
func sameIDs() (*syscall.SysProcAttr, error) {
	if os.Geteuid() != 0 {
		return nil, errors.New("gdrstack is not root, here or in a user namespace")
	}
	users, userErr := identity("/proc/self/uid_map")
	groups, groupErr := identity("/proc/self/gid_map")
	return &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS,
		UidMappings: users, GidMappings: groups, GidMappingsEnableSetgroups: true,
		// Ctrl-C must not take the handler from commands that are still cleaning up.
		Setsid: true,
	}, errors.Join(userErr, groupErr)
}

// identity maps each id that this process's namespace has to itself.
func identity(path string) ([]syscall.SysProcIDMap, error) {
	ranges, err := user.ParseIDMapFile(path)
	var same []syscall.SysProcIDMap
	for _, r := range ranges {
		// runc takes a namespace that has every id for the host's own.
		same = append(same, syscall.SysProcIDMap{ContainerID: int(r.ID), HostID: int(r.ID), Size: int(min(r.Count, math.MaxInt32))})
	}
	return same, err
}
