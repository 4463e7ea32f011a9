package backend

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"gdrstack/pipeline/internal/testkit/repotest"
)

func bucketAt(t *testing.T, limit time.Duration, handler http.HandlerFunc) *bucket {
	repotest.NewS3Server(t, handler)
	b := open(t, "s3://packages/site").(*bucket)
	b.watchdog.limit = limit
	return b
}

func startAnswer(w http.ResponseWriter, status int) {
	w.Header().Set("Content-Length", "4")
	w.Header().Set("Last-Modified", "Mon, 01 Jan 2024 00:00:00 GMT")
	w.WriteHeader(status)
	_, _ = io.WriteString(w, "<a")
	w.(http.Flusher).Flush()
}

func readObject(ctx context.Context, b *bucket, pause time.Duration) (string, error) {
	file, err := b.Open(ctx, "file")
	if err != nil {
		return "", err
	}
	defer file.Close()
	time.Sleep(pause)
	content, err := io.ReadAll(file)
	return string(content), err
}

func TestASilentServerEndsEveryKindOfRequest(t *testing.T) {
	read := func(ctx context.Context, b *bucket) error { _, err := readObject(ctx, b, 0); return err }
	list := func(ctx context.Context, b *bucket) error { _, err := b.List(ctx, "file"); return err }
	// It is more than the sockets hold, so that the sending itself stalls.
	put := func(ctx context.Context, b *bucket) error {
		return b.Put(ctx, "file", bytes.NewReader(make([]byte, 12<<20)), 12<<20)
	}
	var cases sync.WaitGroup
	for name, test := range map[string]struct {
		// status starts an answer that never ends. With none, the server does not answer.
		status  int
		request func(context.Context, *bucket) error
	}{"no answer": {0, read}, "an object": {200, read}, "an error": {404, read}, "a listing": {200, list}, "an upload": {0, put}} {
		var requests atomic.Int32
		b := bucketAt(t, 200*time.Millisecond, func(w http.ResponseWriter, _ *http.Request) {
			if requests.Add(1); test.status != 0 {
				startAnswer(w, test.status)
			}
			<-t.Context().Done()
		})
		cases.Go(func() {
			err := test.request(t.Context(), b)
			if !errors.Is(err, errSilent) || !strings.Contains(err.Error(), "s3://packages/site/file") || requests.Load() > maxSilentRounds {
				t.Errorf("%s: after %d requests, got %v", name, requests.Load(), err)
			}
		})
	}
	cases.Wait()
}

func TestADeadConnectionAndASlowReaderAreNoFailure(t *testing.T) {
	const limit = time.Second
	var requests atomic.Int32
	b := bucketAt(t, limit, func(w http.ResponseWriter, r *http.Request) {
		if requests.Add(1) == 1 {
			<-r.Context().Done()
			return
		}
		startAnswer(w, http.StatusOK)
		time.Sleep(limit * 5 / 4)
		_, _ = io.WriteString(w, "/>")
	})
	if content, err := readObject(t.Context(), b, limit*3/2); content != "<a/>" || err != nil {
		t.Errorf("got %q, %v", content, err)
	}
}
