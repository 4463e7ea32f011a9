//go:build !linux

package e2e

import (
	"syscall"
	"testing"
)

func withNoNetwork(t testing.TB) *syscall.SysProcAttr {
	t.Skip("only Linux has network namespaces")
	return nil
}
