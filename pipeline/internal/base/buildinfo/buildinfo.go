// Package buildinfo names this release of gdrstack.
package buildinfo

import (
	"crypto/sha256"
	"debug/elf"
	"encoding/hex"
	"os"
	"runtime/debug"
	"sync"
)

// Version is this release.
const Version = "0.2.0"

// scripts/compile.sh sets these. codeID is a digest of the compiled packages, which the commit is no part of.
var commit, codeID string

// Commit is the one that this binary was compiled from, with -dirty after it if the tree had changes, or "" if it is unknown.
// It is only to be shown: in a package or a cache key, it would make each commit's results differ.
func Commit() string {
	info, ok := debug.ReadBuildInfo()
	if commit != "" || !ok {
		return commit
	}
	return recordedCommit(info)
}

// recordedCommit is what a plain go build found. A program that imports the API has its own commit there.
func recordedCommit(info *debug.BuildInfo) string {
	settings := map[string]string{}
	for _, setting := range info.Settings {
		settings[setting.Key] = setting.Value
	}
	switch revision := settings["vcs.revision"]; {
	case info.Main.Path != "gdrstack" || revision == "":
		return ""
	case settings["vcs.modified"] == "true":
		return revision + "-dirty"
	default:
		return revision
	}
}

// ExecutableID tells this binary from another build of the same Version, so
// that what one of them packed is never passed off as the other's work.
var ExecutableID = sync.OnceValue(func() string {
	if codeID != "" {
		return codeID
	}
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
