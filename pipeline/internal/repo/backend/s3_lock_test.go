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
	test := func(t *testing.T, _ *repotest.S3Server) {
		// A publisher that has stopped renewing loses the lock, and can switch nothing afterwards.
		stalled, next, waited := open(t, "s3://packages/stalled").(*bucket), open(t, "s3://packages/stalled").(*bucket), false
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
	}
	repotest.OnEachS3(t, test)
	t.Run("bare ETags", func(t *testing.T) { test(t, repotest.NewS3Server(t, &repotest.S3StandIn{BareETags: true})) })
	t.Run("single writer", func(t *testing.T) {
		server := repotest.NewS3Server(t, &repotest.S3StandIn{RefusesConditions: true})
		t.Setenv(singleWriterVariable, "1")
		test(t, server)
	})
}
