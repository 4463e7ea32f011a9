// Package buildinfo names this release of gdrstack.
package buildinfo

import (
	"crypto/sha256"
	"debug/elf"
	"encoding/hex"
	"os"
	"sync"
)

// Version is this release.
const Version = "0.2.0"

// ExecutableID tells this binary from another build of the same Version, so
// that what one of them packed is never passed off as the other's work.
var ExecutableID = sync.OnceValue(func() string {
	path, err := os.Executable()
	if err != nil {
		return Version
	}
	if id := elfBuildID(path); id != nil {
		return hex.EncodeToString(id)
	}
	// macOS has no ELF, and hashing takes longer.
	program, err := os.ReadFile(path)
	if err != nil {
		return Version
	}
	sum := sha256.Sum256(program)
	return hex.EncodeToString(sum[:])
})

func elfBuildID(path string) []byte {
	file, err := elf.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	note := file.Section(".note.go.buildid")
	if note == nil {
		return nil
	}
	id, _ := note.Data()
	return id
}
