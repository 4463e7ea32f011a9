// Package node reads what a machine is: its distro, driver, GPUs and adapters. It changes nothing.
package node

import (
	"bytes"
	"context"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"runtime"
	"strings"
	"syscall"
	"time"
)

// A System is access to a machine's files and programs. Tests give it made-up ones.
type System struct {
	// Files starts at the root directory.
	Files    fs.FS
	Arch     string
	Getenv   func(string) string
	LookPath func(string) (string, error)
	// Run also returns what a program printed when it failed. env is added to the environment.
	Run func(ctx context.Context, env []string, program string, args ...string) (stdout, stderr string, err error)
}

// This returns the machine that gdrstack runs on.
func This() System {
	return System{Files: os.DirFS("/"), Arch: runtime.GOARCH, Getenv: os.Getenv, LookPath: exec.LookPath, Run: run}
}

func run(ctx context.Context, env []string, program string, args ...string) (string, string, error) {
	var stdout, stderr bytes.Buffer
	command := exec.CommandContext(ctx, program, args...)
	command.Env, command.Stdout, command.Stderr = append(os.Environ(), env...), &stdout, &stderr
	command.Cancel = func() error { return command.Process.Signal(syscall.SIGTERM) }
	command.WaitDelay = 2 * time.Second
	err := command.Run()
	return stdout.String(), stderr.String(), err
}

func relative(name string) string { return strings.TrimPrefix(path.Clean(name), "/") }

// Read returns a file's content, given its absolute path.
func (s System) Read(name string) ([]byte, error) { return fs.ReadFile(s.Files, relative(name)) }

// Text returns a file's text without the space around it, or "" if it cannot be read.
func (s System) Text(name string) string {
	data, _ := s.Read(name)
	return strings.TrimSpace(string(data))
}

// Stat describes a file, following links.
func (s System) Stat(name string) (fs.FileInfo, error) { return fs.Stat(s.Files, relative(name)) }

// Has reports whether a file exists.
func (s System) Has(name string) bool {
	_, err := s.Stat(name)
	return err == nil
}

// Glob returns the absolute paths that match a pattern.
func (s System) Glob(pattern string) []string {
	names, _ := fs.Glob(s.Files, relative(pattern))
	for i := range names {
		names[i] = "/" + names[i]
	}
	return names
}

// Follow returns where a chain of links ends, or the path itself if it is no link.
func (s System) Follow(name string) string {
	const longestChain = 16
	for range longestChain {
		target, err := fs.ReadLink(s.Files, relative(name))
		if err != nil {
			break
		}
		if !path.IsAbs(target) {
			target = path.Join(path.Dir(name), target)
		}
		name = target
	}
	return name
}

// Loaded reports whether the kernel has a module, by its name with underscores.
func (s System) Loaded(module string) bool { return s.Has("/sys/module/" + module) }
