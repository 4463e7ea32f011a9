//go:build !linux

package userns

import "errors"

// Inside is false, as only Linux has user namespaces.
func Inside() bool { return false }

// Check finds nothing to ask for.
func Check() error { return nil }

// Enter fails.
func Enter() error { return errors.ErrUnsupported }
