package fetch

import (
	"context"
	"fmt"
	"net/http"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"gdrstack/pipeline/internal/input/settings"
)

// RegistryOptions returns how to reach an image registry: through the
// settings, with their login or else Docker's, and by https unless on loopback.
func (f *Fetcher) RegistryOptions(ctx context.Context) []remote.Option {
	return []remote.Option{
		remote.WithContext(ctx),
		remote.WithTransport(httpsOnly{f.client.Transport}),
		remote.WithAuthFromKeychain(authn.NewMultiKeychain(keychain{f.settings}, authn.DefaultKeychain)),
	}
}

// httpsOnly is needed because the registry client falls back to http for private addresses.
type httpsOnly struct{ next http.RoundTripper }

func (t httpsOnly) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Scheme == "https" || isLoopback(request.URL.Hostname()) {
		return t.next.RoundTrip(request)
	}
	if request.Body != nil {
		request.Body.Close()
	}
	return nil, fmt.Errorf("%s: a registry that is not on loopback must use https", request.URL.Host)
}

type keychain struct{ settings settings.Settings }

func (k keychain) Resolve(resource authn.Resource) (authn.Authenticator, error) {
	if login, found := k.settings.CredentialFor(resource.RegistryStr()); found {
		return &authn.Basic{Username: login.User, Password: login.Password}, nil
	}
	return authn.Anonymous, nil
}
