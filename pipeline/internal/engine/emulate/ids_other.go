//go:build !linux

package emulate

import (
	"errors"
	"syscall"
)

func sameIDs() (*syscall.SysProcAttr, error) { return nil, errors.New("this is not Linux") }
