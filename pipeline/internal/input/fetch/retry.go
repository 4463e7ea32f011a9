package fetch

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/hashicorp/go-retryablehttp"
)

// A Request is a GET that may be tried several times.
type Request struct {
	URL    string
	Header http.Header
	// Attempts is the most tries.
	Attempts int
	// Handle reads a response of any status. It runs once for each try that gets one.
	Handle func(*http.Response) error
	// Retry reports whether an error, the network's or Handle's, is worth
	// another try, and how long the server asked to wait.
	Retry func(err error) (again bool, wait time.Duration)
}

// Do sends a request until Handle succeeds, with pauses that double, and returns
// the last error. Handle is part of a try, so a body that breaks off is asked for again.
func (f *Fetcher) Do(ctx context.Context, r Request) error {
	request, err := retryablehttp.NewRequestWithContext(ctx, http.MethodGet, r.URL, nil)
	if err != nil {
		return err
	}
	maps.Copy(request.Header, r.Header)
	request.SetResponseHandler(func(response *http.Response) error {
		defer response.Body.Close()
		return r.Handle(response)
	})
	var failure error
	var asked time.Duration
	client := &retryablehttp.Client{
		HTTPClient:   f.client,
		RetryMax:     r.Attempts - 1,
		ErrorHandler: retryablehttp.PassthroughErrorHandler,
		CheckRetry: func(ctx context.Context, _ *http.Response, err error) (again bool, _ error) {
			if err == nil {
				return false, nil
			} else if ctx.Err() != nil {
				return false, ctx.Err()
			}
			failure = withoutAddress(err)
			again, asked = r.Retry(failure)
			return again, failure
		},
		Backoff: func(_, _ time.Duration, retries int, _ *http.Response) time.Duration {
			wait := max(f.opt.RetryDelay<<retries, asked)
			reason, _, _ := strings.Cut(failure.Error(), "\n")
			f.Noticef("%s: %s; trying again in %v", f.settings.Rewrite(r.URL), reason, wait)
			return wait
		},
	}
	_, err = client.Do(request) //nolint:bodyclose // The handler has closed it.
	return err
}

// withoutAddress drops the address that net/http adds, which is the one before any rewrite.
func withoutAddress(err error) error {
	var wrapped *url.Error
	if errors.As(err, &wrapped) {
		return wrapped.Err
	}
	return err
}
