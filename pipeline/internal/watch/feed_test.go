package watch

import (
	"bytes"
	"fmt"
	"net/http"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"gdrstack/pipeline/internal/input/project"
	"gdrstack/pipeline/internal/pkgfmt/sign"
	"gdrstack/pipeline/internal/testkit/testenv"
)

const ucxStack = "matrix: {distro: debian12}\ncomponents: {ucx: 1.19.0}\nwatch: {ucx: 1.19}\n"

func TestGitHubPagesAndRateLimits(t *testing.T) {
	w := newWorld(t, ucxStack)
	w.opt.GitHubToken = "secret"
	requests := 0
	w.pages[ucxReleases] = func(response http.ResponseWriter, request *http.Request) {
		if request.Header.Get("Authorization") != "" {
			t.Error("a mirror was sent GitHub's token")
		}
		header := response.Header()
		switch requests++; {
		case requests == 2:
			header.Set("X-RateLimit-Remaining", "0")
			header.Set("X-RateLimit-Reset", strconv.FormatInt(time.Now().Unix(), 10))
			response.WriteHeader(http.StatusForbidden)
		case requests == 3:
			header.Set("Retry-After", "0")
			response.WriteHeader(http.StatusTooManyRequests)
		case requests == 4:
			response.WriteHeader(http.StatusBadGateway)
		case request.FormValue("page") == "1":
			header.Set("Link", `<https://example.org/?page=2>; rel="next", <https://example.org/?page=2>; rel="last"`)
			fmt.Fprint(response, `[{"tag_name": "v1.20.0"}, {"tag_name": "v1.19.3", "draft": true}, {"tag_name": "v1.19.2", "prerelease": true}]`)
		default:
			header.Set("Link", `<https://example.org/?page=1>; rel="prev"`)
			fmt.Fprint(response, `[{"tag_name": "v1.19.1", "name": "Fixes"}]`)
		}
	}
	w.finds("new 1.19.1")

	r := &reader{opt: w.opt}
	if r.tokenFor("https://"+ucxReleases) != "secret" || r.tokenFor("https://api.github.com.example.org/") != "" {
		t.Error("the token must go to GitHub, and only there")
	}
}

func TestASourceThatIsDownIsAnErrorAndChangesNothing(t *testing.T) {
	const rocky = "dl.rockylinux.org/pub/rocky/9/AppStream/x86_64/os/"
	const security = "debian-security/dists/bookworm-security/"
	status := func(code int, header ...string) http.HandlerFunc {
		return func(response http.ResponseWriter, _ *http.Request) {
			for i := 0; i < len(header); i += 2 {
				response.Header().Set(header[i], header[i+1])
			}
			response.WriteHeader(code)
		}
	}
	text := func(body string) http.HandlerFunc {
		return func(response http.ResponseWriter, _ *http.Request) { fmt.Fprint(response, body) }
	}
	const maintenance = "<html><a href='/status'>Back soon</a></html>"
	for _, c := range []struct {
		path string
		page http.HandlerFunc
		want string
	}{
		{driverIndex, status(http.StatusServiceUnavailable), "HTTP 503"},
		{driverIndex, text(maintenance), "lists no release at all"},
		{driverIndex, status(http.StatusOK, "Content-Length", "999"), "unexpected EOF"},
		{ucxReleases, nil, "HTTP 404"},
		{ucxReleases, text(maintenance), "not a list"},
		{ucxReleases, text("[]"), "lists no release at all"},
		{ucxReleases, status(http.StatusForbidden, "X-RateLimit-Remaining", "0", "X-RateLimit-Reset", "99999999999"), "set GITHUB_TOKEN"},
		{security + "InRelease", nil, "GDRSTACK_MIRROR_DEBIAN_SECURITY"},
		{security + "InRelease", text(maintenance), "lists no main/binary-amd64/Packages"},
		{security + "main/binary-amd64/Packages.gz", text(""), "wrong checksum"},
		{rocky + "repodata/repomd.xml", text(maintenance), "no primary index"},
		{rocky + "repodata/p.xml.gz", text("<metadata/>"), "wrong checksum"},
	} {
		w := newWorld(t, "matrix: {distro: [debian12, rocky9], kernel: latest, driver: 580.95.05}\ncomponents: {nvidia-open: {}, ucx: 1.19.0}\nwatch: {driver: 580, ucx: 1}\n")
		w.index(driverIndex, "580.105.08/")
		w.tags(ucxReleases, "v1.19.1")
		w.debian([]string{"6.1.0-10-amd64"}, []string{"6.1.0-11-amd64"})
		w.yum(rocky, "570.9.1.el9_6")
		w.pages[c.path] = c.page
		before := w.read()
		news, err := w.try()
		testenv.Must(t, err)
		_, err = news.Update()
		wantError(t, err, c.want)
		if len(news.Failures) != 1 || len(news.Releases) != 3 || w.read() != before {
			t.Errorf("%s: failures %v, releases %v, stack:\n%s", c.want, news.Failures, news.Releases, w.read())
		}
	}
}

func TestASitesOwnFeed(t *testing.T) {
	w := newWorld(t, driverStack+"specs: .\n")
	file := filepath.Join(filepath.Dir(w.file), "feeds", "driver.yaml")
	const feed = "format: 1\nwatch: driver\nfeeds: {name: nvidia, kind: apt, url: 'https://repo.example.org', suites: ./, match: '^nvidia-open_(.*)-1$'}\n"
	testenv.WriteFile(t, file, feed)
	// The second is no version, and must not reach the stack file.
	data, sum := gzipped("Package: nvidia-open\nVersion: 580.105.08-1\n\nPackage: nvidia-open\nVersion: 580.200.01], cuda: [12.8-1\n")
	w.serve("repo.example.org/Packages.gz", data)
	w.serve("repo.example.org/Release", "SHA256:\n "+sum+" 1 Packages.gz\n")
	w.finds("new 580.105.08")

	for bad, want := range map[[2]string]string{
		{"(.*)", ".*"}: "has 0 groups", {"(.*)", "(.*"}: "missing closing )", {"driver", "drivr"}: "neither a component", {"suites: ./, ", ""}: "must have suites",
	} {
		testenv.WriteFile(t, file, strings.Replace(feed, bad[0], bad[1], 1))
		_, err := w.try()
		wantError(t, err, want)
	}
}

func TestEveryComponentWithVersionsHasAFeed(t *testing.T) {
	catalog, err := project.Catalog()
	testenv.Must(t, err)
	for _, name := range catalog.ComponentNames() {
		recipe := catalog.Recipes[name]
		if ours := len(recipe.Origins) > 0 && recipe.Origins[0].Dir != ""; !ours && recipe.VersionFrom == "" && len(catalog.Feeds[name]) == 0 {
			t.Errorf("%s has no feed", name)
		}
	}
}

func TestASignedReleaseFileListsItsSums(t *testing.T) {
	key, err := sign.Generate("test", time.Now())
	testenv.Must(t, err)
	signed, err := key.ClearSigned([]byte("Suite: one\nMD5Sum:\n 11 1 Packages\nSHA256:\n 22 1 Packages\n"), time.Now())
	testenv.Must(t, err)
	if sums := releaseSums(signed); len(sums) != 1 || sums["Packages"] != "22" {
		t.Errorf("got %v", sums)
	}
}

func FuzzIndexes(f *testing.F) {
	for _, seed := range []string{"<a href='1.2/'>", "Package: a\nVersion: 1\n\n", "SHA256:\n 00 1 Packages\n", "<package><name>a</name></package>"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		links, _ := parseLinks(data)
		packages, _ := parsePackages(bytes.NewReader(data))
		primary, _ := parsePrimary(bytes.NewReader(data))
		if count := len(links) + len(packages) + len(primary) + len(releaseSums(data)); count > len(data) {
			t.Errorf("%d entries from %d bytes", count, len(data))
		}
	})
}
