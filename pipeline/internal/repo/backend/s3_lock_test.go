package backend

import (
	"context"
	"errors"
	"testing"
	"time"

	"gdrstack/pipeline/internal/testkit/repotest"
	"gdrstack/pipeline/internal/testkit/testenv"
)

func TestALeaseLastsOnlyWhileItIsRenewed(t *testing.T) {
	repotest.OnEachS3(t, func(t *testing.T, server *repotest.S3Server) {
		open := func() *bucket {
			opened, err := openBucket("packages/stalled", server.Getenv)
			testenv.Must(t, err)
			return opened.(*bucket)
		}
		// A publisher that has stopped renewing loses the lock, and can switch nothing afterwards.
		stalled, next, waited := open(), open(), false
		stalled.leaseTime, next.leaseTime = time.Hour, 2*time.Second
		_, release, err := stalled.Lock(t.Context(), func() {})
		testenv.Must(t, err)
		_, unlock, err := next.Lock(t.Context(), func() { waited = true })
		testenv.Must(t, err)
		defer unlock()
		if err := stalled.Switch(t.Context(), Group{Files: []File{{Name: "late"}}}); !errors.Is(err, errLockLost) || !waited {
			t.Errorf("waited %v, and the stalled publisher got %v", waited, err)
		}
		release()

		// One that renews keeps it for longer than the lease time.
		ctx, cancel := context.WithTimeout(t.Context(), 3*time.Second)
		defer cancel()
		stalled.leaseTime = next.leaseTime
		if _, _, err := stalled.Lock(ctx, func() {}); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("a live lock: %v", err)
		}
	})
}
