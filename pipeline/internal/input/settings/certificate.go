package settings

import (
	"crypto/tls"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"gdrstack/pipeline/internal/base/diag"
)

// A ClientCertificate is what one host, or one port of it, asks of its clients.
type ClientCertificate struct {
	Host string
	// Chain and Key are PEM. CA, if there is one, is trusted for this host alone.
	Chain, Key, CA []byte

	pair    tls.Certificate
	expires time.Time
}

// CertificateFor returns the index in Certificates of the one for an https address, or -1.
// An expired one is an error, since a server would refuse it with no word of why.
func (s Settings) CertificateFor(address *url.URL) (int, error) {
	i := indexOfHost(s.Certificates, address.Host, func(c ClientCertificate) string { return c.Host })
	if i < 0 || address.Scheme != "https" {
		return -1, nil
	}
	if c := s.Certificates[i]; time.Now().After(c.expires) {
		return -1, diag.Usage("the client certificate for %s expired on %s", c.Host, c.expires.UTC().Format(time.DateOnly)).
			WithFix("renew it, or name another under client_certificates in the settings")
	}
	return i, nil
}

// lines returns those lines of the PEM text that are long enough to belong to no other text.
func (c ClientCertificate) lines() []string {
	const shortest = 16
	return slices.DeleteFunc(strings.Split(string(c.Chain)+string(c.Key), "\n"), func(line string) bool {
		return len(line) < shortest || strings.HasPrefix(line, "-----")
	})
}

// WithCertificates returns a transport that shows each client certificate to its own host alone, also after a redirect.
func (s Settings) WithCertificates(base *http.Transport) http.RoundTripper {
	t := certificateTransport{settings: s, base: base}
	for _, c := range s.Certificates {
		own, roots := base.Clone(), s.roots()
		roots.AppendCertsFromPEM(c.CA)
		// As curl does, send it even if the server does not list its issuer.
		own.TLSClientConfig = &tls.Config{RootCAs: roots, GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &c.pair, nil }}
		// Some servers ask for it in a second handshake, which rules out HTTP/2.
		own.TLSClientConfig.Renegotiation, own.Protocols = tls.RenegotiateFreelyAsClient, new(http.Protocols)
		own.Protocols.SetHTTP1(true)
		t.own = append(t.own, own)
	}
	return t
}

type certificateTransport struct {
	settings Settings
	base     *http.Transport
	// own has one transport for each certificate.
	own []*http.Transport
}

func (t certificateTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	switch i, err := t.settings.CertificateFor(request.URL); {
	case err != nil:
		if request.Body != nil {
			request.Body.Close()
		}
		return nil, err
	case i >= 0:
		return t.own[i].RoundTrip(request)
	}
	return t.base.RoundTrip(request)
}
