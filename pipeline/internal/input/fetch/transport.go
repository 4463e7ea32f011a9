package fetch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"time"

	"gdrstack/pipeline/internal/base/buildinfo"
	"gdrstack/pipeline/internal/input/settings"
)

var errRedirect = errors.New("refused a redirect")

func newClient(user settings.Settings, opt Options) *http.Client {
	base := &http.Transport{
		DialContext:           (&net.Dialer{Timeout: opt.StallTimeout}).DialContext,
		TLSHandshakeTimeout:   opt.StallTimeout,
		ResponseHeaderTimeout: opt.StallTimeout,
		IdleConnTimeout:       30 * time.Second,
		ForceAttemptHTTP2:     true,
		// Some servers label a .tar.gz as gzip-encoded; decoding it would change its sum.
		DisableCompression: true,
	}
	user.Configure(base)
	return &http.Client{
		Transport: &transport{user.WithCertificates(base), user, opt},
		CheckRedirect: func(_ *http.Request, via []*http.Request) error {
			if len(via) >= 10 {
				return fmt.Errorf("%w after %d others", errRedirect, len(via))
			}
			return nil
		},
	}
}

// A transport applies the settings to each request, redirects included, so a
// login goes only to its own host.
type transport struct {
	base     http.RoundTripper
	settings settings.Settings
	opt      Options
}

func (t *transport) RoundTrip(original *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancelCause(original.Context())
	request := original.Clone(ctx)
	if err := t.prepare(request); err != nil {
		cancel(nil)
		if original.Body != nil {
			original.Body.Close()
		}
		return nil, err
	}
	if request.Body != nil && request.Body != http.NoBody {
		stalled := func() { cancel(fmt.Errorf("the server took nothing for %v", t.opt.StallTimeout)) }
		upload := &uploadGuard{request.Body, time.AfterFunc(t.opt.StallTimeout, stalled), t.opt.StallTimeout}
		defer upload.timer.Stop()
		request.Body = upload
	}
	response, err := t.base.RoundTrip(request)
	if err != nil {
		err = cmp.Or(context.Cause(ctx), err)
		cancel(nil)
		return nil, err
	}
	response.Body = &stallGuard{response.Body, ctx, cancel, t.opt.StallTimeout}
	// The client would resolve a relative Location against the address before the rewrite.
	if location, err := response.Location(); err == nil {
		if request.URL.Scheme == "https" && location.Scheme != "https" && !isLoopback(location.Hostname()) {
			response.Body.Close()
			return nil, fmt.Errorf("%w from https to %s://%s", errRedirect, location.Scheme, location.Host)
		}
		response.Header.Set("Location", location.String())
	}
	return response, nil
}

func (t *transport) prepare(request *http.Request) error {
	if t.opt.Offline {
		return ErrOffline
	}
	if address := t.settings.Rewrite(request.URL.String()); address != request.URL.String() {
		rewritten, err := url.Parse(address)
		if err != nil {
			return err
		}
		request.URL, request.Host = rewritten, rewritten.Host
	}
	if login, found := t.settings.CredentialFor(request.URL.Host); found && request.Header.Get("Authorization") == "" {
		request.SetBasicAuth(login.User, login.Password)
	}
	if request.Header.Get("User-Agent") == "" {
		request.Header.Set("User-Agent", "gdrstack/"+buildinfo.Version)
	}
	return nil
}

func isLoopback(host string) bool {
	return host == "localhost" || net.ParseIP(host).IsLoopback()
}

// A stallGuard ends a request when one read waits too long. A slow download
// that keeps moving has no limit.
type stallGuard struct {
	body    io.ReadCloser
	ctx     context.Context
	cancel  context.CancelCauseFunc
	timeout time.Duration
}

func (b *stallGuard) Read(data []byte) (int, error) {
	timer := time.AfterFunc(b.timeout, func() { b.cancel(fmt.Errorf("the server sent nothing for %v", b.timeout)) })
	defer timer.Stop()
	n, err := b.body.Read(data)
	if err != nil && !errors.Is(err, io.EOF) && b.ctx.Err() != nil {
		err = context.Cause(b.ctx)
	}
	return n, err
}

func (b *stallGuard) Close() error {
	defer b.cancel(nil)
	return b.body.Close()
}

// An uploadGuard ends a request whose body the server has stopped taking.
type uploadGuard struct {
	io.ReadCloser
	timer   *time.Timer
	timeout time.Duration
}

func (b *uploadGuard) Read(data []byte) (int, error) {
	// The wait for our own data does not count, and that for the answer has a limit of its own.
	b.timer.Stop()
	n, err := b.ReadCloser.Read(data)
	if err == nil {
		b.timer.Reset(b.timeout)
	}
	return n, err
}
