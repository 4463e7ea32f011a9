package backend

import (
	"context"
	"errors"
	"sync"
	"time"

	"gdrstack/pipeline/internal/base/diag"
)

// leaseTime is how long a lock lasts that nobody renews.
const leaseTime = time.Minute

var errLockLost = diag.WithFix(errors.New("another publisher took over the lock"), "run the command again")

// keepRenewing renews a lock until stop is called. The context that it returns ends if a renewal fails.
func keepRenewing(ctx context.Context, lasts time.Duration, renew func(context.Context) error) (locked context.Context, stop func()) {
	locked, cancel := context.WithCancelCause(ctx)
	var renewer sync.WaitGroup
	renewer.Go(func() {
		for sleep(locked, lasts/6) == nil {
			if err := renew(locked); err != nil {
				cancel(err)
			}
		}
	})
	return locked, func() {
		cancel(nil)
		renewer.Wait()
	}
}

func sleep(ctx context.Context, duration time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(duration):
		return nil
	}
}
