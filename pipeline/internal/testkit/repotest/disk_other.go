//go:build !linux

package repotest

import "testing"

// SmallDisk skips the test.
func SmallDisk(t testing.TB, _, _ string) { t.Skip("needs Linux's tmpfs") }
