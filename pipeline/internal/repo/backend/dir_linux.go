package backend

import (
	"os"

	"golang.org/x/sys/unix"
)

func swapNames(dirA *os.File, a string, dirB *os.File, b string) error {
	return unix.Renameat2(int(dirA.Fd()), a, int(dirB.Fd()), b, unix.RENAME_EXCHANGE)
}

func syncFileSystem(dir *os.File) error { return unix.Syncfs(int(dir.Fd())) }
