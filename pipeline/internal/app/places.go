package app

import (
	"path"
	"path/filepath"
	"strings"

	"gdrstack/pipeline/internal/input/project"
	"gdrstack/pipeline/internal/spec"
)

// isAddress reports whether a repository's location is no directory of this machine.
func isAddress(location string) bool { return strings.Contains(location, "://") }

// locationOf returns a destination of the stack as the command line would name it.
func locationOf(p *project.Project, place spec.Destination) string {
	if isAddress(place.To.Value) {
		return place.To.Value
	}
	return p.Path(place.To.Value)
}

// samePlace compares two directories that need not exist, or two addresses.
func samePlace(a, b string) bool {
	if isAddress(a) || isAddress(b) {
		return path.Clean(a) == path.Clean(b)
	}
	return realPath(a) == realPath(b)
}

// realPath returns an absolute path, with the links followed in the part of it that exists.
func realPath(name string) string {
	if absolute, err := filepath.Abs(name); err == nil {
		name = absolute
	}
	if followed, err := filepath.EvalSymlinks(name); err == nil {
		return followed
	}
	if parent := filepath.Dir(name); parent != name {
		return filepath.Join(realPath(parent), filepath.Base(name))
	}
	return name
}
