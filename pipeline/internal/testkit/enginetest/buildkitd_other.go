//go:build !linux

package enginetest

import "testing"

// StartBuildkitd skips the test.
func StartBuildkitd(t testing.TB) (address string, kill func()) {
	t.Skip("buildkitd runs only on Linux")
	return "", nil
}
