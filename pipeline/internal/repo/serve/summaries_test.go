package serve

import (
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"gdrstack/pipeline/internal/repo"
	"gdrstack/pipeline/internal/testkit/repotest"
	"gdrstack/pipeline/internal/testkit/testenv"
)

func TestTheCatalogIsReadOnceAndAgainWhenItChanges(t *testing.T) {
	dir := fixture(t)
	handler, opt := Handler(dir, nil), repo.Options{Key: repotest.Key(t, "main")}
	get := func(url string, status int, want string) {
		t.Helper()
		recorder := httptest.NewRecorder()
		handler.ServeHTTP(recorder, httptest.NewRequest(http.MethodGet, url, nil))
		if recorder.Code != status || !strings.Contains(recorder.Body.String(), want) {
			t.Errorf("%s: status %d, want %d and %q:\n%.300s", url, recorder.Code, status, want, recorder.Body)
		}
	}
	get("http://a.example.org/site-os1.sources", 200, "URIs: http://a.example.org/apt\n")

	// Only a server that reads the catalog again can notice a change that keeps its size and time.
	catalog := dir + "/catalog.json"
	text := repotest.Read(t, catalog)
	info, err := os.Stat(catalog)
	testenv.Must(t, err)
	testenv.WriteFile(t, catalog, strings.Replace(text, `"name":"site"`, `"name":"edit"`, 1))
	testenv.Must(t, os.Chtimes(catalog, info.ModTime(), info.ModTime()))
	get("http://b.example.org/site-os1.sources", 200, "URIs: http://b.example.org/apt\n")
	testenv.Must(t, os.Chtimes(catalog, time.Time{}, info.ModTime().Add(time.Second)))
	get("http://a.example.org/site-os1.sources", 500, "cannot read")
	testenv.WriteFile(t, catalog, text)

	get("http://a.example.org/site-os2.sources", 404, "")
	get("http://a.example.org/snapshots/one/", 200, "snapshot one")
	_, err = repo.InDir(dir).Add(t.Context(), []repo.Input{{Path: repotest.Write(t, repotest.Package("tool", "1", ""))[0], Distro: "os2"}}, opt)
	testenv.Must(t, err)
	_, err = repo.InDir(dir).DeleteSnapshot(t.Context(), "one", opt)
	testenv.Must(t, err)
	var clients sync.WaitGroup
	for range 20 {
		clients.Go(func() { get("http://a.example.org/site-os2.sources", 200, "Suites: os2\n") })
	}
	clients.Wait()
	get("http://a.example.org/snapshots/one/", 404, "")
}
