package serve

import (
	"context"
	"crypto/x509"
	"encoding/pem"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/repo"
	"gdrstack/pipeline/internal/testkit/repotest"
	"gdrstack/pipeline/internal/testkit/testenv"
)

func fixture(t *testing.T) string {
	dir, opt := t.TempDir(), repo.Options{Key: repotest.Key(t, "main"), Name: "site"}
	deb := repotest.Write(t, repotest.Package("tool", "1", ""))[0]
	_, err := repo.InDir(dir).Add(t.Context(), []repo.Input{{Path: deb, Distro: "os1"}}, opt)
	testenv.Must(t, err)
	_, err = repo.InDir(dir).Snapshot(t.Context(), "one", opt)
	testenv.Must(t, err)
	return dir
}

func TestRequests(t *testing.T) {
	dir, outside := fixture(t), t.TempDir()+"/secret"
	key := repotest.Read(t, repotest.KeyDir(t, "main")+"/signing.key")
	for name, content := range map[string]string{"signing.key": key, "sources/renamed.txt": key, "notes.txt": "secret", "sources/a.html": "<p>"} {
		testenv.WriteFile(t, dir+"/"+name, content)
	}
	testenv.WriteFile(t, outside, "secret")
	testenv.Must(t, os.Symlink(outside, dir+"/apt/link"))
	const deb = "/apt/pool/os1/tool_1-1_all.deb"
	for _, test := range []struct {
		method, path, header string
		status               int
		want                 string
	}{
		{"GET", "/", "", 200, "sudo curl -fsSL -o /etc/apt/sources.list.d/site-os1.sources http://repo.example.org/site-os1.sources"},
		{"GET", "/", "", 200, `href="snapshots/one/"`},
		{"GET", "/site-os1.sources", "", 200, "URIs: http://repo.example.org/apt\n"},
		{"GET", "/snapshots/one/site-os1.sources", "", 200, "URIs: http://repo.example.org/snapshots/one/apt\n"},
		{"GET", "/snapshots/one" + deb, "", 200, "immutable"},
		{"GET", deb, "Range: bytes=2-5", 206, "\r\n\r\narch"},
		{"HEAD", "/apt/dists/os1/InRelease", "", 200, "no-cache"},
		{"GET", deb, "If-None-Match: *", 304, ""},
		{"GET", "/sources/a.html", "", 200, "application/octet-stream"},
		{"PUT", deb, "", 405, ""},
		{"GET", "/signing.key", "", 404, ""},
		{"GET", "/sources/renamed.txt", "", 404, ""},
		{"GET", "/notes.txt", "", 404, ""},
		{"GET", "/apt/../notes.txt", "", 404, ""},
		{"GET", "/.lock", "", 404, ""},
		{"GET", "/apt/pool", "", 404, ""},
		{"GET", "/snapshots/absent/", "", 404, ""},
		{"GET", "/apt/link", "", 500, ""},
	} {
		request, recorder := httptest.NewRequest(test.method, "http://repo.example.org"+test.path, nil), httptest.NewRecorder()
		if name, value, ok := strings.Cut(test.header, ": "); ok {
			request.Header.Set(name, value)
		}
		Handler(dir, nil).ServeHTTP(recorder, request)
		var answer strings.Builder
		testenv.Must(t, recorder.Header().Write(&answer))
		text := answer.String() + "\r\n" + recorder.Body.String()
		if recorder.Code != test.status || !strings.Contains(text, test.want) || strings.Contains(text, "secret") || strings.Contains(text, dir) {
			t.Errorf("%s %s: status %d, want %d and %q:\n%.900s", test.method, test.path, recorder.Code, test.status, test.want, text)
		}
	}
}

func TestRunWithTLS(t *testing.T) {
	// httptest lends its certificate for loopback, and a client that trusts it.
	lender := httptest.NewTLSServer(http.NotFoundHandler())
	defer lender.Close()
	certificate, dir := lender.TLS.Certificates[0], t.TempDir()
	private, err := x509.MarshalPKCS8PrivateKey(certificate.PrivateKey)
	testenv.Must(t, err)
	testenv.WriteFile(t, dir+"/cert", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Certificate[0]})))
	testenv.WriteFile(t, dir+"/key", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})))

	ctx, cancel := context.WithCancel(t.Context())
	served := false
	opt := Options{Address: "127.0.0.1:0", CertFile: dir + "/cert", KeyFile: dir + "/key", Listening: func(url string) {
		defer cancel()
		response, err := lender.Client().Get(url + "/site-os1.sources")
		testenv.Must(t, err)
		defer response.Body.Close()
		body, _ := io.ReadAll(response.Body)
		served = strings.HasPrefix(url, "https:") && strings.Contains(string(body), "URIs: "+url+"/apt")
	}}
	if err := Run(ctx, fixture(t), opt); err != nil || !served {
		t.Errorf("served %v, error %v", served, err)
	}
	if err := Run(t.Context(), dir, opt); !diag.IsInput(err) {
		t.Errorf("serving what is no repository: %v", err)
	}
}
