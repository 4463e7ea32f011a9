// Package disk waits for file locks, and replaces files in one step.
package disk

import (
	"context"
	"errors"
	"os"
	"syscall"
	"time"
)

const lockRetry = 20 * time.Millisecond

// Lock flocks a file with syscall.LOCK_EX or LOCK_SH, unless ctx ends first. If
// another holder outlasts patience, it calls waiting once; that may be nil.
// Closing the file frees the lock.
func Lock(ctx context.Context, file *os.File, how int, patience time.Duration, waiting func()) error {
	for start := time.Now(); ; {
		err := syscall.Flock(int(file.Fd()), how|syscall.LOCK_NB)
		if !errors.Is(err, syscall.EWOULDBLOCK) {
			return err
		}
		if waiting != nil && time.Since(start) >= patience {
			waiting()
			waiting = nil
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(lockRetry):
		}
	}
}
