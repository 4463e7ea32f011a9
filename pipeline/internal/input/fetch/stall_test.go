package fetch

import (
	"crypto/rand"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"gdrstack/pipeline/internal/input/settings"
	"gdrstack/pipeline/internal/testkit/testenv"
)

func TestAnUploadThatStallsEnds(t *testing.T) {
	done := make(chan struct{})
	url, _ := serve(t, func(http.ResponseWriter, *http.Request) { <-done })
	defer close(done)
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPut, url, io.NopCloser(rand.Reader))
	testenv.Must(t, err)
	response, err := newFetcher(t, t.TempDir(), settings.Settings{}, Options{StallTimeout: 300 * time.Millisecond}).client.Do(request)
	if err == nil {
		response.Body.Close()
	}
	if err == nil || !strings.Contains(err.Error(), "the server took nothing") {
		t.Errorf("got %v", err)
	}
}

func TestACondaClientThatHangsIsEnded(t *testing.T) {
	dir := t.TempDir()
	testenv.Must(t, os.WriteFile(filepath.Join(dir, "micromamba"), []byte("#!/bin/sh\nexec sleep 600\n"), 0o755))
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
	f := newFetcher(t, t.TempDir(), settings.Settings{}, Options{StallTimeout: 10 * time.Millisecond})
	if _, err := f.Conda(t.Context(), []string{"tzdata"}, "amd64"); err == nil || !strings.Contains(err.Error(), "gave no answer") {
		t.Errorf("got %v", err)
	}
}
