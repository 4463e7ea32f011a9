package settings

import (
	"crypto/tls"
	"crypto/x509"
	"net/http"
	"net/url"

	"golang.org/x/net/http/httpproxy"
)

// Configure makes a transport use the proxy, and trust the private CA beside the host's.
func (s Settings) Configure(transport *http.Transport) {
	proxy := (&httpproxy.Config{HTTPProxy: s.Proxy.HTTP, HTTPSProxy: s.Proxy.HTTPS, NoProxy: s.Proxy.NoProxy}).ProxyFunc()
	transport.Proxy = func(request *http.Request) (*url.URL, error) { return proxy(request.URL) }
	if len(s.PrivateCA) > 0 {
		transport.TLSClientConfig = &tls.Config{RootCAs: s.roots()}
	}
}

// roots returns a new pool of the host's certificate authorities and the private one.
func (s Settings) roots() *x509.CertPool {
	pool, err := x509.SystemCertPool()
	if err != nil {
		pool = x509.NewCertPool()
	}
	pool.AppendCertsFromPEM(s.PrivateCA)
	return pool
}
