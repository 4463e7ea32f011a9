// Package serve offers a repository's directory over HTTP, read-only.
package serve

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"html/template"
	"io"
	"io/fs"
	"net"
	"net/http"
	"os"
	"path"
	"strings"
	"syscall"
	"time"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/pkgfmt/sign"
	"gdrstack/pipeline/internal/repo"
	"gdrstack/pipeline/internal/repo/backend"
)

const (
	requestTimeout = 15 * time.Second
	// stallTimeout limits a pause, not a download: packages are large and links slow.
	stallTimeout    = time.Minute
	shutdownTimeout = 5 * time.Second
)

// Options say where to listen.
type Options struct {
	// Address is HOST:PORT.
	Address string
	// CertFile and KeyFile, both PEM, turn TLS on.
	CertFile, KeyFile string
	// Managers decides which commands the index page shows.
	Managers repo.Managers
	// Listening is called with the server's URL once it takes requests.
	Listening func(url string)
}

// Run serves the repository in dir until ctx ends.
func Run(ctx context.Context, dir string, opt Options) error {
	h := newHandler(dir, opt.Managers)
	if _, err := h.summaries.get(ctx, ""); err != nil {
		return err
	}
	if _, _, err := net.SplitHostPort(opt.Address); err != nil {
		return diag.Usage("cannot listen on %q", opt.Address).WithFix("write HOST:PORT, or :PORT for every interface")
	}
	scheme, secure := "http", (*tls.Config)(nil)
	if opt.CertFile != "" || opt.KeyFile != "" {
		certificate, err := tls.LoadX509KeyPair(opt.CertFile, opt.KeyFile)
		if err != nil {
			return diag.Usage("cannot load the TLS certificate: %v", err).
				WithFix("give the certificate and its key as two PEM files")
		}
		scheme, secure = "https", &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12}
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", opt.Address)
	if err != nil {
		return err
	}
	if secure != nil {
		listener = tls.NewListener(listener, secure)
	}
	server := &http.Server{Handler: h, ReadTimeout: requestTimeout, WriteTimeout: stallTimeout,
		IdleTimeout: stallTimeout, MaxHeaderBytes: 64 << 10}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	opt.Listening(scheme + "://" + listener.Addr().String())
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	last, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownTimeout)
	defer cancel()
	if server.Shutdown(last) != nil {
		return server.Close()
	}
	return nil
}

// Handler serves the public files of the repository in dir, and no other.
func Handler(dir string, managers repo.Managers) http.Handler { return newHandler(dir, managers) }

type handler struct {
	dir       string
	managers  repo.Managers
	summaries *summaries
}

func newHandler(dir string, managers repo.Managers) handler {
	return handler{dir, managers, &summaries{dir: dir, known: map[string]summary{}}}
}

func (h handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-cache")
	if r.Method != http.MethodGet && r.Method != http.MethodHead {
		w.Header().Set("Allow", "GET, HEAD")
		http.Error(w, "this server is read-only", http.StatusMethodNotAllowed)
		return
	}
	name := strings.TrimPrefix(path.Clean("/"+r.URL.Path), "/")
	snapshot, rest := repo.SplitSnapshot(name)
	err := fs.ErrNotExist
	switch {
	case rest == "" || repo.IsReadyFile(rest):
		err = h.serveSetup(w, r, snapshot, rest)
	case repo.IsPublic(name):
		err = h.serveFile(w, r, name)
	}
	switch {
	case err == nil:
	case errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || diag.IsInput(err):
		http.NotFound(w, r)
	default: // The error holds paths of this machine.
		http.Error(w, "cannot read the repository", http.StatusInternalServerError)
	}
}

func (h handler) serveFile(w http.ResponseWriter, r *http.Request, name string) error {
	file, err := os.OpenInRoot(h.dir, name)
	if errors.Is(err, fs.ErrNotExist) { // A writer may have swapped the directory while the path was followed.
		file, err = os.OpenInRoot(h.dir, name)
	}
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	head := make([]byte, min(info.Size(), 4<<10))
	if _, err := io.ReadFull(file, head); !info.Mode().IsRegular() || err == nil && sign.LooksPrivate(head) {
		return fs.ErrNotExist
	}
	w.Header().Set("Content-Type", backend.ContentType(name))
	w.Header().Set("Cache-Control", backend.CacheControl(name))
	w.Header().Set("ETag", fmt.Sprintf(`"%x-%x"`, info.ModTime().UnixNano(), info.Size()))
	http.ServeContent(deadlineWriter{w}, r, "", info.ModTime(), file)
	return nil
}

// deadlineWriter extends the write deadline with each write, so that only a stalled client is dropped.
type deadlineWriter struct{ http.ResponseWriter }

func (w deadlineWriter) Write(content []byte) (int, error) {
	_ = http.NewResponseController(w.ResponseWriter).SetWriteDeadline(time.Now().Add(stallTimeout))
	return w.ResponseWriter.Write(content)
}

// serveSetup serves the index page or a ready file. Unless the repository has a
// URL of its own, they point at the address that the client used.
func (h handler) serveSetup(w http.ResponseWriter, r *http.Request, snapshot, name string) error {
	address := "http://" + r.Host
	if r.TLS != nil {
		address = "https://" + r.Host
	}
	if snapshot != "" {
		address += "/snapshots/" + snapshot
	}
	if err := repo.CheckURL(address); err != nil {
		return err
	}
	summary, err := h.summaries.get(r.Context(), snapshot)
	if err != nil {
		return err
	}
	setup := summary.Setup(address, h.managers)
	if name == "" {
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		w.Header().Set("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'")
		return writePage(w, setup, snapshot)
	}
	for _, file := range setup.Files {
		if file.Name == name {
			w.Header().Set("Content-Type", backend.ContentType(name))
			http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(file.Content))
			return nil
		}
	}
	return fs.ErrNotExist
}

const pageText = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{{.Name}} packages</title>
<style>
:root { color-scheme: light dark }
body { font: 16px/1.5 system-ui, sans-serif; max-width: 60rem; margin: 2rem auto; padding: 0 1rem }
pre { padding: 1rem; overflow-x: auto; background: #8882 }
</style>
<h1>{{.Name}} packages{{with .Snapshot}}: snapshot {{.}}{{end}}</h1>
<h2>Add this repository to a node</h2>
<pre>{{range .Lines}}{{.}}
{{end}}</pre>
<h2>Signing keys</h2>
<p>Compare these fingerprints with ones that you have from another source.</p>
<ul>{{range .Fingerprints}}<li><code>{{.}}</code></li>{{end}}</ul>
{{with .Snapshots}}<h2>Snapshots</h2>
<ul>{{range .}}<li><a href="snapshots/{{.Name}}/">{{.Name}}</a>: {{.Packages}} packages, {{.Date.Format "2006-01-02"}}</li>{{end}}</ul>
{{end}}</html>
`

func writePage(w io.Writer, setup repo.Setup, snapshot string) error {
	page, err := template.New("index").Parse(pageText)
	if err != nil {
		return err
	}
	return page.Execute(w, struct {
		repo.Setup
		Snapshot string
	}{setup, snapshot})
}
