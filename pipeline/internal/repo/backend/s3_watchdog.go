package backend

import (
	"context"
	"errors"
	"io"
	"net/http"
	"sync/atomic"
	"time"
)

var errSilent = errors.New("the server was silent")

// A watchdog ends a request in which nothing moves for too long: while it is sent, before the answer, or in the
// answer's body. A slow transfer that keeps moving has no limit.
type watchdog struct {
	base  http.RoundTripper
	limit time.Duration
	// rounds counts the attempts in a row that got no answer. Those that waited side by side count as one.
	rounds atomic.Int32
}

// maxSilentRounds lets a dead connection be replaced once. The S3 client would wait for ten.
const maxSilentRounds = 2

func (w *watchdog) RoundTrip(original *http.Request) (*http.Response, error) {
	round := w.rounds.Load()
	if round >= maxSilentRounds {
		if original.Body != nil {
			original.Body.Close()
		}
		return nil, errSilent
	}
	ctx, cancel := context.WithCancelCause(original.Context())
	timer := time.AfterFunc(w.limit, func() { cancel(errSilent) })
	request := original.Clone(ctx)
	var answered atomic.Bool
	if request.Body != nil && request.Body != http.NoBody {
		request.Body = upload{request.Body, func() {
			if !answered.Load() {
				timer.Reset(w.limit)
			}
		}}
	}
	response, err := w.base.RoundTrip(request)
	answered.Store(true)
	timer.Stop()
	if err != nil {
		if errors.Is(context.Cause(ctx), errSilent) {
			w.rounds.CompareAndSwap(round, round+1)
			err = errSilent
		}
		cancel(nil)
		return nil, err
	}
	w.rounds.Store(0)
	response.Body = download{response.Body, ctx, cancel, w.limit}
	return response, nil
}

// An upload reports progress: it is read again only when the server has taken what was read before.
type upload struct {
	io.ReadCloser
	moved func()
}

func (u upload) Read(buffer []byte) (int, error) {
	defer u.moved()
	return u.ReadCloser.Read(buffer)
}

// A download limits each read, so the time that its reader spends on other things does not count.
type download struct {
	body   io.ReadCloser
	ctx    context.Context
	cancel context.CancelCauseFunc
	limit  time.Duration
}

func (d download) Read(buffer []byte) (int, error) {
	defer time.AfterFunc(d.limit, func() { d.cancel(errSilent) }).Stop()
	n, err := d.body.Read(buffer)
	if err != nil && !errors.Is(err, io.EOF) && errors.Is(context.Cause(d.ctx), errSilent) {
		err = errSilent
	}
	return n, err
}

func (d download) Close() error {
	defer d.cancel(nil)
	return d.body.Close()
}
