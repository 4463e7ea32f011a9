package backend

import (
	"os"

	"golang.org/x/sys/unix"
)

func swapNames(dirA *os.File, a string, dirB *os.File, b string) error {
	return unix.RenameatxNp(int(dirA.Fd()), a, int(dirB.Fd()), b, unix.RENAME_SWAP)
}

// macOS can only flush all file systems, and then the drive of this one.
func syncFileSystem(dir *os.File) error {
	if err := unix.Sync(); err != nil {
		return err
	}
	return dir.Sync()
}
