package report

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"

	"golang.org/x/net/html"

	"gdrstack/pipeline/internal/testkit/testenv"
)

// browse loads a report's page in Chromium, and returns its elements and the paths that it asked for.
func browse(t *testing.T, r *Report, suffix string) (elements []*html.Node, asked []string) {
	t.Helper()
	testenv.Need(t, "chromium")
	page := written(t, r, HTMLFile)
	var mu sync.Mutex
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		if request.URL.Path != "/favicon.ico" {
			asked = append(asked, request.URL.Path)
			_, _ = w.Write([]byte(page))
		}
	}))
	// Chromium's helpers may still write here as the test ends, which t.TempDir would call a failure.
	profile, err := os.MkdirTemp("", "gdrstack-chromium")
	testenv.Must(t, err)
	defer os.RemoveAll(profile)
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update",
		"--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server", "--user-data-dir=" + profile, "--dump-dom",
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	dom, err := exec.CommandContext(t.Context(), "chromium", append(args, server.URL+"/"+HTMLFile+suffix)...).Output()
	server.Close()
	testenv.Must(t, err)
	document, err := html.Parse(bytes.NewReader(dom))
	testenv.Must(t, err)
	for node := range document.Descendants() {
		if node.Type == html.ElementNode {
			elements = append(elements, node)
		}
	}
	return elements, asked
}

func attribute(node *html.Node, name string) (string, bool) {
	for _, a := range node.Attr {
		if a.Key == name {
			return a.Val, true
		}
	}
	return "", false
}

func textOf(node *html.Node) string {
	var text strings.Builder
	for child := range node.Descendants() {
		if child.Type == html.TextNode {
			text.WriteString(child.Data)
		}
	}
	return text.String()
}

func TestInABrowserMarkupStaysText(t *testing.T) {
	t.Parallel()
	elements, asked := browse(t, marked(), "")
	var holders, links []string
	for _, element := range elements {
		if class, _ := attribute(element, "class"); class == "planted" {
			t.Errorf("markup became a <%s>", element.Data)
		}
		if strings.Contains(textOf(element), markup) {
			holders = append(holders, element.Data)
		}
		if href, ok := attribute(element, "href"); ok && href != "" && !strings.HasPrefix(href, "#") {
			links = append(links, href)
		}
	}
	for _, name := range []string{"title", "h1", "th", "td", "pre", "summary", "dd", "article"} {
		if !slices.Contains(holders, name) {
			t.Errorf("no <%s> shows the markup as text", name)
		}
	}
	leaves := func(link string) bool { return !strings.HasPrefix(link, "./") || strings.Contains(link, "../") }
	if !slices.Contains(links, "./javascript:a%23b%3Fc.log") || slices.ContainsFunc(links, leaves) {
		t.Errorf("links must name files in the output directory: %q", links)
	}
	if !slices.Equal(asked, []string{"/" + HTMLFile}) {
		t.Errorf("the page is not self-contained: it asked for %q", asked)
	}
}

func TestInABrowser400CellsFilterAndLink(t *testing.T) {
	t.Parallel()
	elements, _ := browse(t, sample(200), "?filter=failed+5.14.0-25#job-0")
	rows, shown := 0, 0
	byID := map[string]*html.Node{}
	for _, element := range elements {
		if id, ok := attribute(element, "id"); ok {
			byID[id] = element
		}
		if class, _ := attribute(element, "class"); element.Data == "tr" && class == "row" {
			rows++
			if _, hidden := attribute(element, "hidden"); !hidden {
				shown++
			}
		}
	}
	if rows != 400 || shown != 10 {
		t.Errorf("the filter shows %d of %d rows, want 10 of 400", shown, rows)
	}
	if _, open := attribute(byID["job-0"], "open"); !open {
		t.Error("the job that the address names is closed")
	}
	for _, element := range elements {
		if href, _ := attribute(element, "href"); strings.HasPrefix(href, "#") && byID[href[1:]] == nil {
			t.Fatalf("nothing has the id %s", href)
		}
	}
}
