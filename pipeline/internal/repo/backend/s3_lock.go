package backend

import (
	"context"
	"crypto/rand"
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

	mutex   sync.Mutex
	count   int
	etag    string
	written time.Time
	// bare says that the server wants an ETag without quotes, as some releases of Ceph do.
	bare bool
}

const singleWriterFix = "if only one command writes at a time, set " + singleWriterVariable + "=1; else upgrade the server"

// Lock implements Backend.
func (b *bucket) Lock(ctx context.Context, waiting func()) (context.Context, func(), error) {
	l := &lease{bucket: b, holder: rand.Text()}
	if err := l.acquire(ctx, waiting); err != nil {
		return nil, nil, err
	}
	b.lease = l
	locked, stopRenewing := keepRenewing(ctx, b.leaseTime, l.renew)
	checkErr := l.checkConditionalWrites(ctx)
	unlock := func() {
		stopRenewing()
		// A lock that cannot be removed lapses by itself.
		last, stop := context.WithTimeout(context.WithoutCancel(ctx), b.leaseTime/6)
		defer stop()
		if holder, _, _ := l.read(last); holder == l.holder && (checkErr != nil || l.renew(last) == nil) {
			_ = b.Remove(last, LockFile)
		}
	}
	if checkErr != nil {
		unlock()
		return nil, nil, checkErr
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
// It first tries one that holds, which settles the form of the ETag.
func (l *lease) checkConditionalWrites(ctx context.Context) error {
	if l.bucket.singleWriter {
		return nil
	}
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if written, err := l.claim(ctx, l.etag); err != nil {
		return err
	} else if !written {
		return diag.WithFix(fmt.Errorf("%s refuses a conditional write that should succeed, so it cannot be locked", l.bucket), singleWriterFix)
	}
	for _, etag := range []string{"", strings.Repeat("0", 32)} {
		if written, err := l.write(ctx, etag); err != nil {
			return err
		} else if written {
			return diag.WithFix(fmt.Errorf("%s ignores conditional writes, so two publishers could undo each other", l.bucket), singleWriterFix)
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

// claim is write. It also recognises an earlier write of ours whose answer was lost, and a server that wants bare ETags.
func (l *lease) claim(ctx context.Context, etag string) (bool, error) {
	if l.bucket.singleWriter {
		return l.claimUnconditionally(ctx, etag)
	}
	if written, err := l.write(ctx, etag); written || err != nil {
		return written, err
	}
	holder, current, err := l.read(ctx)
	switch {
	case err != nil:
		return false, err
	case current == etag && etag != "" && !l.bare:
		l.bare = true
		l.bare, err = l.write(ctx, etag)
		return l.bare, err
	case holder == l.holder:
		return l.write(ctx, current)
	}
	return false, nil
}

// claimUnconditionally looks before it writes, which stops every second writer but one that starts at the same moment.
func (l *lease) claimUnconditionally(ctx context.Context, etag string) (bool, error) {
	holder, current, err := l.read(ctx)
	switch {
	case err != nil || holder != l.holder && current != etag:
		return false, err
	case holder == l.holder && time.Since(l.written) < l.bucket.leaseTime/12:
		return true, nil // Google's storage takes one write of an object a second.
	}
	return l.write(ctx, etag)
}

// write replaces the lock if it has that ETag or, with none, if it is absent.
func (l *lease) write(ctx context.Context, etag string) (bool, error) {
	options := putOptions(LockFile)
	switch {
	case l.bucket.singleWriter:
	case etag == "":
		options.SetMatchETagExcept("*")
	default:
		options.SetMatchETag(etag)
		if l.bare {
			// The client always adds quotes. The header that it returns shares its values with the options.
			options.Header()["If-Match"][0] = etag
		}
	}
	l.count++
	content, b := fmt.Sprintln(l.holder, l.count), l.bucket
	info, err := b.client.PutObject(ctx, b.name, b.key(LockFile), strings.NewReader(content), int64(len(content)), options)
	switch answer := minio.ToErrorResponse(err); {
	case answer.StatusCode == http.StatusPreconditionFailed || answer.StatusCode == http.StatusConflict || answer.Code == minio.NoSuchKey:
		return false, nil
	case !b.singleWriter && (answer.StatusCode == http.StatusNotImplemented || answer.Code == minio.NotImplemented):
		err = diag.WithFix(fmt.Errorf("the server has no conditional writes: %w", err), singleWriterFix)
	case err == nil:
		l.etag, l.written = info.ETag, time.Now()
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
