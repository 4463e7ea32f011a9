package backend

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/minio/minio-go/v7"

	"gdrstack/pipeline/internal/base/diag"
)

// A lease is the lock on a bucket: an object that only a conditional write can create or replace. Its holder
// keeps rewriting it. Another writer that sees no change for the lease time takes it over, so no two machines'
// clocks are compared.
type lease struct {
	bucket *bucket
	holder string

	mutex sync.Mutex
	count int
	etag  string
}

var errLockLost = diag.WithFix(errors.New("another publisher took over the lock"), "run the command again")

// Lock implements Backend.
func (b *bucket) Lock(ctx context.Context, waiting func()) (context.Context, func(), error) {
	l := &lease{bucket: b, holder: rand.Text()}
	if err := l.acquire(ctx, waiting); err != nil {
		return nil, nil, err
	}
	b.lease = l
	locked, cancel := context.WithCancelCause(ctx)
	var renewer sync.WaitGroup
	renewer.Go(func() {
		for sleep(locked, b.leaseTime/6) == nil {
			if err := l.renew(locked); err != nil {
				cancel(err)
			}
		}
	})
	unlock := func() {
		cancel(nil)
		renewer.Wait()
		// A lock that cannot be removed lapses by itself.
		last, stop := context.WithTimeout(context.WithoutCancel(ctx), b.leaseTime/6)
		defer stop()
		if l.renew(last) == nil {
			_ = b.Remove(last, LockFile)
		}
	}
	if err := l.checkConditionalWrites(locked); err != nil {
		unlock()
		return nil, nil, err
	}
	return locked, unlock, nil
}

func (l *lease) acquire(ctx context.Context, waiting func()) error {
	var seen string
	var since time.Time
	for {
		_, etag, err := l.read(ctx)
		if err != nil {
			return err
		}
		if etag != seen {
			if since.IsZero() {
				waiting()
			}
			seen, since = etag, time.Now()
		}
		if etag == "" || time.Since(since) >= l.bucket.leaseTime {
			if won, err := l.claim(ctx, etag); won || err != nil {
				return err
			}
		}
		if err := sleep(ctx, l.bucket.leaseTime/60); err != nil {
			return err
		}
	}
}

// checkConditionalWrites refuses a server that ignores conditions, since two writers could then both take the lock.
func (l *lease) checkConditionalWrites(ctx context.Context) error {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	for _, etag := range []string{"", strings.Repeat("0", 32)} {
		if written, err := l.write(ctx, etag); err != nil {
			return err
		} else if written {
			return diag.WithFix(fmt.Errorf("%s ignores conditional writes, so two publishers could undo each other", l.bucket),
				"upgrade the server, or publish to a directory and serve that")
		}
	}
	return nil
}

func (l *lease) renew(ctx context.Context) error {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	ctx, cancel := context.WithTimeoutCause(ctx, l.bucket.leaseTime/2,
		fmt.Errorf("%s: no answer while renewing the lock", l.bucket))
	defer cancel()
	won, err := l.claim(ctx, l.etag)
	if err == nil && !won {
		return fmt.Errorf("%s: %w", l.bucket, errLockLost)
	}
	return err
}

// claim is write, and also recognises an earlier write of ours whose answer was lost.
func (l *lease) claim(ctx context.Context, etag string) (bool, error) {
	if written, err := l.write(ctx, etag); written || err != nil {
		return written, err
	}
	holder, current, err := l.read(ctx)
	if err != nil || holder != l.holder {
		return false, err
	}
	return l.write(ctx, current)
}

// write replaces the lock if it has that ETag or, with none, if it is absent.
func (l *lease) write(ctx context.Context, etag string) (bool, error) {
	options := putOptions(LockFile)
	if etag == "" {
		options.SetMatchETagExcept("*")
	} else {
		options.SetMatchETag(etag)
	}
	l.count++
	content, b := fmt.Sprintln(l.holder, l.count), l.bucket
	info, err := b.client.PutObject(ctx, b.name, b.key(LockFile), strings.NewReader(content), int64(len(content)), options)
	if answer := minio.ToErrorResponse(err); answer.StatusCode == http.StatusPreconditionFailed ||
		answer.StatusCode == http.StatusConflict || answer.Code == minio.NoSuchKey {
		return false, nil
	}
	if err == nil {
		l.etag = info.ETag
	}
	return err == nil, b.wrapError(ctx, LockFile, err)
}

// read returns nothing if there is no lock.
func (l *lease) read(ctx context.Context) (holder, etag string, err error) {
	b := l.bucket
	body, info, _, err := minio.Core{Client: b.client}.GetObject(ctx, b.name, b.key(LockFile), minio.GetObjectOptions{})
	if minio.ToErrorResponse(err).Code == minio.NoSuchKey {
		return "", "", nil
	} else if err != nil {
		return "", "", b.wrapError(ctx, LockFile, err)
	}
	defer body.Close()
	content, err := io.ReadAll(io.LimitReader(body, 1<<10))
	holder, _, _ = strings.Cut(string(content), " ")
	return holder, info.ETag, b.wrapError(ctx, LockFile, err)
}

func sleep(ctx context.Context, duration time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(duration):
		return nil
	}
}
