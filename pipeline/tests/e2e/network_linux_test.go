package e2e

import (
	"syscall"
	"testing"
)

// withNoNetwork starts a process in an empty network namespace.
func withNoNetwork(testing.TB) *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET}
}
