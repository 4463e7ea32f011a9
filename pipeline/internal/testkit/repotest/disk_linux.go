package repotest

import (
	"syscall"
	"testing"

	"gdrstack/pipeline/internal/testkit/testenv"
)

// SmallDisk mounts a file system of a size such as 512k on dir, until the test ends.
func SmallDisk(t testing.TB, dir, size string) {
	t.Helper()
	if err := syscall.Mount("tmpfs", dir, "tmpfs", 0, "size="+size); err != nil {
		t.Skipf("cannot mount a small file system: %v", err)
	}
	t.Cleanup(func() { testenv.Must(t, syscall.Unmount(dir, syscall.MNT_DETACH)) })
}
