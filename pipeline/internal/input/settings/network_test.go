package settings

import (
	"fmt"
	"net/http"
	"net/url"
	"testing"

	"gdrstack/pipeline/internal/testkit/testenv"
)

func TestLoadNetworkGivesATransportTheProxy(t *testing.T) {
	dir := t.TempDir()
	testenv.WriteFile(t, Path(dir), "format: 1\nproxy: {url: 'http://proxy.example.org:3128', no_proxy: [near.example.org]}\n"+
		"credentials: [{host: mirror.example.org, user: ci, password_env: NOT_SET}]\n")
	user, err := LoadNetwork(dir, func(string) string { return "" })
	testenv.Must(t, err)
	var transport http.Transport
	user.Configure(&transport)
	for host, want := range map[string]string{"far.example.org": "http://proxy.example.org:3128", "near.example.org": "<nil>"} {
		if proxy, err := transport.Proxy(&http.Request{URL: &url.URL{Scheme: "https", Host: host}}); err != nil || fmt.Sprint(proxy) != want {
			t.Errorf("%s goes through %v, %v", host, proxy, err)
		}
	}
}
