// Package buildinfo names this release of gdrstack.
package buildinfo

import (
	"debug/elf"
	"encoding/hex"
	"os"
	"sync"
)

// Version is this release.
const Version = "0.1.0"

// ExecutableID tells this binary from another build of the same Version, so
// that what one of them packed is never passed off as the other's work.
// A binary that is not ELF, as on macOS, has only its Version.
var ExecutableID = sync.OnceValue(func() string {
	path, err := os.Executable()
	if err != nil {
		return Version
	}
	file, err := elf.Open(path)
	if err != nil {
		return Version
	}
	defer file.Close()
	if note := file.Section(".note.go.buildid"); note != nil {
		if id, err := note.Data(); err == nil {
			return hex.EncodeToString(id)
		}
	}
	return Version
})
