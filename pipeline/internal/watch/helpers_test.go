package watch

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"gdrstack/pipeline/internal/cache"
	"gdrstack/pipeline/internal/input/fetch"
	"gdrstack/pipeline/internal/input/project"
	"gdrstack/pipeline/internal/input/settings"
	"gdrstack/pipeline/internal/testkit/fixture"
	"gdrstack/pipeline/internal/testkit/testenv"
)

const (
	driverIndex = "download.nvidia.com/XFree86/Linux-x86_64/"
	cudaIndex   = "developer.download.nvidia.com/compute/cuda/redist/"
	docaIndex   = "linux.mellanox.com/public/repo/doca/"
	ucxReleases = "api.github.com/repos/openucx/ucx/releases"
)

// A world is a stack file, and one loopback server in the place of every host.
type world struct {
	t     *testing.T
	file  string
	pages map[string]http.HandlerFunc
	opt   Options
}

func newWorld(t *testing.T, stack string) *world {
	t.Helper()
	w := &world{t: t, file: filepath.Join(t.TempDir(), "stack.yaml"), pages: map[string]http.HandlerFunc{}}
	testenv.WriteFile(t, w.file, "format: 1\nname: site\n"+stack)
	url := fixture.Serve(t, http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
		if page := w.pages[request.URL.Path[1:]]; page != nil {
			page(response, request)
		} else {
			http.NotFound(response, request)
		}
	}))
	cache, err := cache.Open(t.TempDir())
	testenv.Must(t, err)
	t.Cleanup(func() { cache.Close() })
	user := settings.Settings{Rewrites: map[string]string{"https://": url + "/", "http://": url + "/"}, Mirrors: map[string]string{"debian": url + "/debian"}}
	w.opt = Options{Fetcher: fetch.New(cache, user, fetch.Options{RetryDelay: time.Millisecond}), Arch: "amd64"}
	return w
}

func (w *world) serve(path, content string) {
	w.pages[path] = func(response http.ResponseWriter, _ *http.Request) { fmt.Fprint(response, content) }
}

// index serves a directory listing, with the single quotes that NVIDIA's has.
func (w *world) index(path string, names ...string) {
	page := "<h1>Index</h1><a href='..'>..</a><a href='?C=N;O=D'>Name</a>"
	for _, name := range names {
		page += "<li><span class='dir'><a href='" + name + "'>cut...</a></span>"
	}
	w.serve(path, page)
}

func (w *world) tags(path string, tags ...string) {
	w.serve(path, `[{"name": "`+strings.Join(tags, `"}, {"name": "`)+`"}]`)
}

func gzipped(text string) (data, sum string) {
	var buffer bytes.Buffer
	writer := gzip.NewWriter(&buffer)
	fmt.Fprint(writer, text)
	writer.Close()
	return buffer.String(), fmt.Sprintf("%x", sha256.Sum256(buffer.Bytes()))
}

// apt serves a suite with headers for the kernels, and a meta package that depends on the first.
func (w *world) apt(suite, meta, metaVersion string, kernels ...string) {
	packages := "Package: bash\nVersion: 5\nDescription: a shell\n Package: linux-headers-9.9.9-amd64\n\n"
	for _, kernel := range kernels {
		packages += "Package: linux-headers-" + kernel + "\nVersion: 1\n\n"
	}
	if meta != "" {
		packages += "Package: " + meta + "\nDepends: linux-base (>= 4), linux-headers-" + kernels[0] + " (= 1)\nVersion: " + metaVersion + "\n"
	}
	data, sum := gzipped(packages)
	w.serve(suite+"/main/binary-amd64/Packages.gz", data)
	w.serve(suite+"/InRelease", "SHA256:\n 00 1 main/binary-amd64/Packages\n "+sum+" 1 main/binary-amd64/Packages.gz\nSHA512:\n 11 1 main/binary-amd64/Packages.gz\n")
}

func (w *world) debian(main, security []string) {
	w.apt("debian/dists/bookworm", "linux-headers-amd64", "6.1.99-1", main...)
	w.apt("debian/dists/bookworm-updates", "", "")
	w.apt("debian-security/dists/bookworm-security", "linux-headers-amd64", "6.1.100-1", security...)
}

func (w *world) yum(top string, releases ...string) {
	primary := `<?xml version="1.0"?><metadata xmlns="http://linux.duke.edu/metadata/common">`
	for _, release := range releases {
		for _, name := range []string{"kernel-devel", "kernel-devel-matched"} {
			primary += `<package type="rpm"><name>` + name + `</name><arch>x86_64</arch><version epoch="0" ver="5.14.0" rel="` + release + `"/></package>`
		}
	}
	data, sum := gzipped(primary + "</metadata>")
	w.serve(top+"repodata/p.xml.gz", data)
	w.serve(top+"repodata/repomd.xml", `<repomd><data type="primary_db"><location href="x"/></data><data type="primary"><checksum type="sha256">`+sum+`</checksum><location href="repodata/p.xml.gz"/></data></repomd>`)
}

func (w *world) try() (*News, error) {
	p, err := project.Load(w.file)
	if err != nil {
		return nil, err
	}
	return Check(w.t.Context(), p, w.opt)
}

// finds checks the news against lines of "status version".
func (w *world) finds(want ...string) *News {
	w.t.Helper()
	news, err := w.try()
	testenv.Must(w.t, err)
	testenv.Must(w.t, news.Err())
	var got []string
	for _, release := range news.Releases {
		got = append(got, string(release.Status)+" "+release.Version)
	}
	if strings.Join(got, ", ") != strings.Join(want, ", ") {
		w.t.Fatalf("found %+v, want %q", news.Releases, want)
	}
	return news
}

func (w *world) read() string {
	data, err := os.ReadFile(w.file)
	testenv.Must(w.t, err)
	return string(data)
}

// updates takes the news, which must make just these pairs of replacements in the stack file.
func (w *world) updates(news *News, oldnew ...string) {
	w.t.Helper()
	want := strings.NewReplacer(oldnew...).Replace(w.read())
	_, err := news.Update()
	testenv.Must(w.t, err)
	if got := w.read(); got != want {
		w.t.Fatalf("the stack is\n%s\nwant\n%s", got, want)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got the error %v, want one with %q", err, text)
	}
}
