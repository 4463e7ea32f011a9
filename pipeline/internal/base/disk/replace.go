package disk

import (
	"errors"
	"os"

	"github.com/moby/sys/atomicwriter"
)

// Replace has fill write a new file in scratch, and renames it to path, so that a
// reader sees the old file or the new. Both must be on one file system. The file
// is readable by all, and durable only if fill syncs it.
func Replace(path, scratch string, fill func(*os.File) error) error {
	file, err := os.CreateTemp(scratch, ".partial-")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	if err := errors.Join(file.Chmod(0o644), fill(file), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}

// WriteFile replaces path with data in one step, which survives a power cut.
func WriteFile(path string, data []byte, mode os.FileMode) error {
	return atomicwriter.WriteFile(path, data, mode)
}
