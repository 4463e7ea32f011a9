//go:build !linux

package userns

import (
	"errors"
	"os"
)

// Inside is false, as only Linux has user namespaces.
func Inside() bool { return false }

// Check finds nothing to ask for.
func Check() error { return nil }

// Enter fails.
func Enter() error { return errors.ErrUnsupported }

// Outside has no namespace to leave.
func Outside(args ...string) []string { return args }

// New fails.
func New() (*os.File, error) { return nil, errors.ErrUnsupported }

// Command has no namespace to enter.
func Command(_ *os.File, args ...string) []string { return args }
