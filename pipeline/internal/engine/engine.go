// Package engine describes a command in a container as a value. An engine
// runs such steps and hands back a directory and a log; it knows nothing of
// recipes or packages.
package engine

import (
	"context"
	"errors"
	"fmt"
	"io"
)

// Hostname is what every step should see, so that no machine's name reaches a build.
const Hostname = "gdrstack"

// An Engine runs steps. It is safe for concurrent use.
type Engine interface {
	// Run runs the step, streams what its commands print to log, and fills
	// outDir, which must be empty or absent, with the step's Output. Modes,
	// symbolic links and modification times survive; owners need not.
	Run(ctx context.Context, step Step, outDir string, log io.Writer) error
	Info() Info
	Close() error
}

// Info describes an engine to the scheduler and the report.
type Info struct {
	Name string
	// Arches are the architectures that it runs natively: amd64, arm64.
	Arches []string
	// Emulated are those that it can try under emulation, which is slow.
	Emulated []string
	// Workers is the number of separate machines or daemons behind it.
	Workers int
	// Local is true when its steps use this machine's cores and memory.
	Local bool
	// Cores and MemoryMB are those of its one other machine, if it tells.
	Cores, MemoryMB int
	// IsolatesNetwork is false when Command.Network cannot be switched off.
	IsolatesNetwork bool
	// Interactive is true when a Console can have input and a terminal.
	Interactive bool
}

// A Step is one command in a container, with all that it needs.
type Step struct {
	Name string
	Arch string
	Root RootArchive
	// Setup commands run in order, each on the file system that the one
	// before left. The engine may answer them from its cache.
	Setup []Command
	// Run follows Setup and is never answered from a cache.
	Run Command
	// Output is a directory in the container, empty when Run starts. With
	// none, outDir is left alone.
	Output string
	// Console, if set, takes the log's place for Run. Such a step has no Output.
	Console *Console
	// SameWorker keeps the step on the worker that all such steps of its
	// architecture get, so that it finds their Caches.
	SameWorker bool
}

// A Console connects a command to a user.
type Console struct {
	// Stdin may be nil.
	Stdin io.Reader
	// Stdout gets both streams from a terminal, and from an engine that is not Interactive.
	Stdout, Stderr io.Writer
	// Sizes, if set, gives the command a terminal. It carries the size at the start, and then each new one.
	Sizes <-chan WindowSize
}

// A WindowSize is that of a terminal, in characters.
type WindowSize struct{ Rows, Columns int }

// A RootArchive is an uncompressed tar of a root file system, on the host.
type RootArchive struct {
	Path   string
	SHA256 string
}

// A Command is run as root, with no shell unless Args names one.
type Command struct {
	Args []string
	// Env holds NAME=value pairs.
	Env []string
	// Dir is the working directory; the default is /.
	Dir string
	// Network gives the command the host's network. Without it there is only loopback.
	Network bool
	Mounts  []Mount
	Caches  []Cache
	Secrets []Secret
}

// A Mount shows a host file or directory, read-only, to one command.
type Mount struct {
	Source string
	Target string
	// Content, if set, is a digest of all that is in Source. An engine then keeps
	// one copy of it, at whatever path each run has put it together.
	Content string
}

// A Cache is a writable directory that steps with the same key share and that
// the engine may empty at any time.
type Cache struct {
	Key    string
	Target string
}

// A Secret is a file that reaches neither a cache key nor a layer.
type Secret struct {
	Target string
	Data   []byte
}

// ExitError reports a command that ran and failed.
type ExitError struct {
	Step string
	Code int
}

func (e *ExitError) Error() string {
	return fmt.Sprintf("%s: exit status %d", e.Step, e.Code)
}

// ErrLost is wrapped by errors that mean the engine went away, so that the
// step may succeed on another.
var ErrLost = errors.New("the engine was lost")
