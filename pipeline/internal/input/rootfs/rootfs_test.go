package rootfs

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/cache"
	"gdrstack/pipeline/internal/input/fetch"
	"gdrstack/pipeline/internal/input/settings"
	"gdrstack/pipeline/internal/testkit/fixture"
	"gdrstack/pipeline/internal/testkit/testenv"
)

func newFetcher(t *testing.T, user settings.Settings, opt fetch.Options) *fetch.Fetcher {
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	cache, err := cache.Open(t.TempDir())
	testenv.Must(t, err)
	t.Cleanup(func() { cache.Close() })
	return fetch.New(cache, user, opt)
}

func plain(t *testing.T) *fetch.Fetcher { return newFetcher(t, settings.Settings{}, fetch.Options{}) }

// makeTar takes entries as "dir/", "file: content", "link -> target" and "hard => target".
func makeTar(t *testing.T, entries ...string) (path string) {
	var out bytes.Buffer
	writer := tar.NewWriter(&out)
	for _, entry := range entries {
		name, content, isFile := strings.Cut(entry, ": ")
		header := &tar.Header{Typeflag: tar.TypeDir, Name: name, Mode: 0o755, Size: int64(len(content))}
		if isFile {
			header.Typeflag = tar.TypeReg
		} else if fields := strings.Fields(entry); len(fields) == 3 {
			header.Name, header.Linkname = fields[0], fields[2]
			header.Typeflag = map[string]byte{"->": tar.TypeSymlink, "=>": tar.TypeLink}[fields[1]]
		}
		testenv.Must(t, writer.WriteHeader(header))
		_, err := io.WriteString(writer, content)
		testenv.Must(t, err)
	}
	testenv.Must(t, writer.Close())
	path = filepath.Join(t.TempDir(), "layer.tar")
	testenv.WriteFile(t, path, out.String())
	return path
}

func entriesOf(t *testing.T, fetcher *fetch.Fetcher, root Root) (entries []string) {
	path, err := fetcher.Store().Blob(root.SHA256)
	testenv.Must(t, err)
	data, err := os.ReadFile(path)
	testenv.Must(t, err)
	for reader := tar.NewReader(bytes.NewReader(data)); ; {
		header, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return entries
		}
		testenv.Must(t, err)
		content, _ := io.ReadAll(reader)
		separator := map[byte]string{tar.TypeReg: ": ", tar.TypeSymlink: " -> ", tar.TypeLink: " => "}[header.Typeflag]
		entries = append(entries, header.Name+separator+header.Linkname+string(content))
	}
}

func makeImage(t *testing.T, arch string, layers ...[]string) v1.Image {
	image, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{OS: "linux", Architecture: arch, Config: v1.Config{Env: []string{"ARCH=" + arch}}})
	testenv.Must(t, err)
	for _, entries := range layers {
		layer, err := tarball.LayerFromFile(makeTar(t, entries...))
		testenv.Must(t, err)
		image, err = mutate.AppendLayers(image, layer)
		testenv.Must(t, err)
	}
	return image
}

func TestPullMergesLayers(t *testing.T) {
	amd64 := makeImage(t, "amd64",
		[]string{"./", "./usr/lib/old: 1", "lib -> usr/lib", "z: first", "a => z", "m => z", "gone/deep/x: 1", "opaque/sub/x: 1", "was-dir/x: 1"},
		[]string{"z: second", ".wh.gone: ", "opaque/sub/new: 2", "opaque/.wh..wh..opq: ", "lib/new: 2", "was-dir: 2", "../up: 2", "b => lib/old"})
	index := mutate.AppendManifests(empty.Index,
		mutate.IndexAddendum{Add: makeImage(t, "arm64", []string{"arm: 1"}), Descriptor: v1.Descriptor{Platform: &v1.Platform{OS: "linux", Architecture: "arm64"}}},
		mutate.IndexAddendum{Add: amd64, Descriptor: v1.Descriptor{Platform: &v1.Platform{OS: "linux", Architecture: "amd64"}}})
	ref := fixture.Registry(t) + "/base:9"
	tag, err := name.NewTag(ref)
	testenv.Must(t, errors.Join(err, remote.WriteIndex(tag, index)))
	digest, _ := index.Digest()

	fetcher := plain(t)
	root, err := Pull(t.Context(), fetcher, ref, "amd64")
	testenv.Must(t, err)
	want := []string{
		"a: first", "b: 1", "lib -> usr/lib", "m => a", "opaque/", "opaque/sub/", "opaque/sub/new: 2", "up: 2",
		"usr/", "usr/lib/", "usr/lib/new: 2", "usr/lib/old => b", "was-dir: 2", "z: second",
	}
	if got := entriesOf(t, fetcher, root); !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
	if root.Image != ref+"@"+digest.String() || !slices.Equal(root.Env, []string{"ARCH=amd64"}) {
		t.Errorf("got %+v", root)
	}

	testenv.Must(t, remote.Write(tag, makeImage(t, "amd64", []string{"moved: 1"})))
	if again, err := Pull(t.Context(), plain(t), root.Image, "amd64"); err != nil || again.SHA256 != root.SHA256 || again.Image != root.Image {
		t.Errorf("by digest, after the tag moved: %+v, %v", again, err)
	}
	if _, err := Pull(t.Context(), fetcher, ref, "arm64"); err == nil || !strings.Contains(err.Error(), "for amd64 only") {
		t.Errorf("the wrong architecture: %v", err)
	}
}

func TestPullLogsInAndChecksLayers(t *testing.T) {
	var private, damaged atomic.Bool
	registry := fixture.RegistryHandler()
	host := strings.TrimPrefix(fixture.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); private.Load() && password != "s3cret" {
			w.Header().Set("WWW-Authenticate", `Basic realm="registry"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		if !damaged.Load() || !strings.Contains(r.URL.Path, "/blobs/") {
			registry.ServeHTTP(w, r)
			return
		}
		recorder := httptest.NewRecorder()
		registry.ServeHTTP(recorder, r)
		body := recorder.Body.Bytes()
		if body[0] == 0x1f {
			body[4]++ // gzip's time, which only the digest covers.
		}
		_, _ = w.Write(body)
	})), "http://")
	ref := fixture.PushRoot(t, host, makeTar(t, "file: 1"))
	private.Store(true)
	if _, err := Pull(t.Context(), plain(t), ref, runtime.GOARCH); err == nil {
		t.Error("pulled with no login")
	}
	_, err := Pull(t.Context(), newFetcher(t, settings.Settings{Credentials: []settings.Credential{{Host: host, User: "ci", Password: "s3cret"}}}, fetch.Options{}), ref, runtime.GOARCH)
	testenv.Must(t, err)

	fetcher := plain(t)
	testenv.WriteFile(t, filepath.Join(os.Getenv("DOCKER_CONFIG"), "config.json"), fmt.Sprintf(`{"auths": {%q: {"username": "ci", "password": "s3cret"}}}`, host))
	_, err = Pull(t.Context(), fetcher, ref, runtime.GOARCH)
	testenv.Must(t, err)
	damaged.Store(true)
	if _, err := Pull(t.Context(), fetcher, ref, runtime.GOARCH); err == nil || !strings.Contains(err.Error(), "sha256") {
		t.Errorf("a changed layer: %v", err)
	}
}

func TestOfflineAndBadInput(t *testing.T) {
	offline := newFetcher(t, settings.Settings{}, fetch.Options{Offline: true})
	_, pullErr := Pull(t.Context(), offline, fixture.Registry(t)+"/base:9", "amd64")
	_, bootstrapErr := Bootstrap(t.Context(), offline, BootstrapSpec{Suite: "stable", Arch: "amd64"}, nil)
	if !errors.Is(pullErr, fetch.ErrOffline) || !errors.Is(bootstrapErr, fetch.ErrOffline) {
		t.Errorf("got %v and %v", pullErr, bootstrapErr)
	}
	for _, spec := range []BootstrapSpec{
		{Suite: "--help", Arch: "amd64"},
		{Suite: "stable", Arch: "amd64", Pinned: []string{"apt=1\nPin: x"}},
		{Suite: "stable", Arch: "amd64", Mirror: "http://a.invalid stable main"},
	} {
		if _, err := Bootstrap(t.Context(), offline, spec, nil); !diag.IsInput(err) {
			t.Errorf("%+v: got %v", spec, err)
		}
	}
}

func TestAptMirror(t *testing.T) {
	const want = "http://main.example.org/os"
	for _, entries := range [][]string{
		{"./etc/apt/sources.list: # deb http://old.example.org one main\ndeb-src http://src.example.org one main\n" +
			"deb http://security.example.org one-security main\ndeb [arch=amd64 signed-by=/k] " + want + "/ one main\n"},
		{"etc/apt/sources.list.d/os.sources: Types: deb\nURIs: http://off.example.org\nSuites: one\nEnabled: no\n\n" +
			"Types: deb-src deb\n# comment\nURIs:\n " + want + "\nSuites: one-updates one\n"},
		{"usr/lib/os-release: VERSION_CODENAME=one\n", "etc/apt/sources.list.d/a.list: deb http://vendor.example.org stable main\n",
			"etc/apt/sources.list.d/b.list: deb " + want + " one main\n"},
	} {
		if got, err := AptMirror(makeTar(t, entries...)); got != want {
			t.Errorf("%q: got %q, %v", entries, got, err)
		}
	}
	if got, err := AptMirror(makeTar(t, "etc/apt/sources.list: deb http://flat.example.org ./\n")); err == nil {
		t.Errorf("no main archive: got %q", got)
	}
}

func FuzzParseSources(f *testing.F) {
	f.Add(" x\nTypes: deb\nURIs: a\n b\nSuites: c\n\n:\n y\ndeb [x] a b\n")
	f.Fuzz(func(t *testing.T, text string) {
		for _, source := range append(parseSources("a.list", text), parseSources("a.sources", text)...) {
			if source.address == "" || source.suite == "" {
				t.Errorf("got %+v", source)
			}
		}
	})
}

func TestPinsThatAreGoneAreNamed(t *testing.T) {
	spec := BootstrapSpec{Suite: "one", Pinned: []string{"libc6=1", "apt=2"}}
	testenv.Must(t, checkPins(spec, []string{"apt=2", "libc6=1"}))
	if err := checkPins(spec, []string{"apt=2", "libc6=3"}); !errors.Is(err, ErrPinsGone) || !strings.Contains(err.Error(), "missing: libc6=1\n  instead: libc6=3") {
		t.Errorf("got %v", err)
	}
}

func TestBootstrapReportsAWrongMirror(t *testing.T) {
	testenv.NeedRoot(t)
	testenv.Need(t, "mmdebstrap")
	var loggedIn atomic.Bool
	url := fixture.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password == "s3cr'et%41" {
			loggedIn.Store(true)
		}
		http.NotFound(w, r)
	}))
	user := settings.Settings{Credentials: []settings.Credential{{Host: "127.0.0.1", User: "ci", Password: "s3cr'et%41"}}}
	_, err := Bootstrap(t.Context(), newFetcher(t, user, fetch.Options{}), BootstrapSpec{Suite: "bookworm", Arch: runtime.GOARCH, Mirror: url}, nil)
	if err == nil || !strings.Contains(err.Error(), url) || !loggedIn.Load() {
		t.Errorf("logged in: %v; got %v", loggedIn.Load(), err)
	}
	user.Credentials[0].Password = "two words"
	_, err = Bootstrap(t.Context(), newFetcher(t, user, fetch.Options{}), BootstrapSpec{Suite: "bookworm", Arch: runtime.GOARCH, Mirror: url}, nil)
	if !diag.IsInput(err) {
		t.Errorf("a password that apt cannot read: %v", err)
	}
}

func TestBootstrapGivesTheSameTarAgain(t *testing.T) {
	testenv.NeedFull(t)
	testenv.NeedRoot(t)
	testenv.Need(t, "mmdebstrap")
	for _, suite := range []string{"bookworm", "trixie"} {
		t.Run(suite, func(t *testing.T) {
			fetcher, spec := plain(t), BootstrapSpec{Suite: suite, Arch: runtime.GOARCH}
			first, err := Bootstrap(t.Context(), fetcher, spec, nil)
			testenv.Must(t, err)
			path, err := fetcher.Store().Blob(first.SHA256)
			testenv.Must(t, err)
			ours, err := readFiles(path, "/etc/hostname", "/etc/resolv.conf", "/etc/apt/*/gdrstack*")
			if mirror, mirrorErr := AptMirror(path); len(ours) > 0 || err != nil || !strings.HasPrefix(mirror, "http") {
				t.Errorf("left in the root: %v, %v; mirror %q, %v", ours, err, mirror, mirrorErr)
			}

			defer syscall.Umask(syscall.Umask(0o077))
			t.Setenv("TZ", "Asia/Tokyo")
			spec.Pinned = first.Packages
			if second, err := Bootstrap(t.Context(), fetcher, spec, nil); err != nil || second.SHA256 != first.SHA256 {
				t.Errorf("%s, then %s, %v", first.SHA256, second.SHA256, err)
			}
		})
	}
}
