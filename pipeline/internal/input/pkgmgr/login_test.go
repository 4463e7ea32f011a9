package pkgmgr

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/input/settings"
	"gdrstack/pipeline/internal/testkit/testenv"
)

// A loginServer asks for a login, and records the one that each top directory gets.
type loginServer struct {
	*httptest.Server
	logins sync.Map
}

func newLoginServer(t *testing.T, start func(http.Handler) *httptest.Server) *loginServer {
	s := &loginServer{}
	s.Server = start(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		user, password, ok := r.BasicAuth()
		if !ok {
			w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		s.logins.Store(strings.Split(r.URL.Path, "/")[1], user+":"+password)
		http.NotFound(w, r)
	}))
	t.Cleanup(s.Close)
	return s
}

func (s *loginServer) host() string { return s.Listener.Addr().String() }

// take returns the login that a directory got, or "", and forgets it.
func (s *loginServer) take(dir string) string {
	login, _ := s.logins.LoadAndDelete(dir)
	text, _ := login.(string)
	return text
}

func withLogin(host, user, password string) settings.Settings {
	return settings.Settings{Credentials: []settings.Credential{{Host: host, User: user, Password: password}}}
}

// configured returns the file with that name that a step would get.
func configured(t *testing.T, manager, name string, repos []Repo, user settings.Settings) string {
	t.Helper()
	_, files, err := Configure(For(manager), repos, nil, user)
	testenv.Must(t, err)
	for _, file := range files {
		if filepath.Base(file.Target) == name {
			return string(file.Data)
		}
	}
	return ""
}

// runClient runs a package manager with no proxy. It fails, since the server has no files.
func runClient(t *testing.T, program string, args ...string) {
	t.Helper()
	command := exec.CommandContext(t.Context(), program, args...)
	command.Env = []string{"PATH=" + os.Getenv("PATH")}
	output, err := command.CombinedOutput()
	t.Logf("%s: %v\n%s", program, err, output)
}

const aptHelper = "/usr/lib/apt/apt-helper"

// aptSends returns the login that real apt sends to a server, given an auth.conf.
func aptSends(t *testing.T, auth string, server *loginServer) string {
	t.Helper()
	dir := t.TempDir()
	testenv.WriteFile(t, dir+"/auth.conf", auth)
	runClient(t, aptHelper, "-o", "Dir::Etc::netrc="+dir+"/auth.conf", "-o", "Dir::Etc::netrcparts="+dir+"/none",
		"-o", "APT::Sandbox::User=root", "-o", "Acquire::https::Verify-Peer=false", "-o", "Acquire::http::Proxy=DIRECT",
		"download-file", server.URL+"/repo/file", dir+"/file")
	return server.take("repo")
}

var awkwardLogins = [][2]string{
	{"ci", `"quoted"`}, {"ci", `'a\b'`}, {"ci@example.org", "#a%41:@/+$b;é"}, {"token", ""}, {"machine", "login"},
}

func TestAptSendsTheLoginAsItWasGiven(t *testing.T) {
	testenv.Need(t, aptHelper)
	first, second := newLoginServer(t, httptest.NewServer), newLoginServer(t, httptest.NewServer)
	for _, login := range append(awkwardLogins, [2]string{"", "token"}) {
		user := withLogin(first.host(), login[0], login[1])
		user.Credentials = append(user.Credentials, settings.Credential{Host: second.host(), User: "next", Password: "line"})
		bootstrap, err := AptAuth(user, []string{first.URL + "/repo", second.URL})
		testenv.Must(t, err)
		container := configured(t, "apt", "gdrstack.conf", []Repo{{URL: first.URL + "/repo"}, {URL: second.URL}}, user)
		for _, auth := range []string{bootstrap, container} {
			if got, next := aptSends(t, auth, first), aptSends(t, auth, second); got != login[0]+":"+login[1] || next != "next:line" {
				t.Errorf("apt sent %q and %q with:\n%s", got, next, auth)
			}
		}
	}
}

func TestAptSendsALoginOverPlainHTTPOnlyWhereTheUserNamedIt(t *testing.T) {
	testenv.Need(t, aptHelper)
	plain, secure := newLoginServer(t, httptest.NewServer), newLoginServer(t, httptest.NewTLSServer)
	for mirror, want := range map[string]string{secure.URL: "", "http://127.0.0.1": "", plain.URL + "/debian": "ci:s3cret"} {
		user := withLogin("127.0.0.1", "ci", "s3cret")
		user.Mirrors = map[string]string{"debian": mirror}
		auth := configured(t, "apt", "gdrstack.conf", nil, user)
		if got, overTLS := aptSends(t, auth, plain), aptSends(t, auth, secure); got != want || overTLS != "ci:s3cret" {
			t.Errorf("with the mirror %s apt sent %q over http and %q over https", mirror, got, overTLS)
		}
	}
}

func TestAptPrefersTheLoginThatNamesThePort(t *testing.T) {
	testenv.Need(t, aptHelper)
	server := newLoginServer(t, httptest.NewTLSServer)
	user := withLogin("127.0.0.1", "any", "port")
	user.Credentials = append(user.Credentials, settings.Credential{Host: server.host(), User: "this", Password: "port"})
	if got := aptSends(t, configured(t, "apt", "gdrstack.conf", nil, user), server); got != "this:port" {
		t.Errorf("apt sent %q", got)
	}
}

func TestDnfSendsTheLoginAsItWasGiven(t *testing.T) {
	testenv.Need(t, "dnf")
	server, dir := newLoginServer(t, httptest.NewServer), t.TempDir()
	logins := append(awkwardLogins, [2]string{"ci", " two words "})
	for i, login := range logins {
		repo := Repo{Name: fmt.Sprint(i), URL: fmt.Sprint(server.URL, "/", i), Optional: true}
		text := configured(t, "dnf", "gdrstack.repo", []Repo{repo}, withLogin(server.host(), login[0], login[1]))
		testenv.WriteFile(t, filepath.Join(dir, "repos", repo.Name+".repo"), text)
	}
	testenv.WriteFile(t, dir+"/dnf.conf", "")
	runClient(t, "dnf", "--config", dir+"/dnf.conf", "--installroot", dir+"/root", "--releasever=9", "--noplugins",
		"--setopt=reposdir="+dir+"/repos", "makecache")
	for i, login := range logins {
		if got := server.take(fmt.Sprint(i)); got != login[0]+":"+login[1] {
			t.Errorf("dnf sent %q for %q", got, login)
		}
	}
}

func TestALoginThatCannotBeWrittenIsRefusedWhereItIsNeeded(t *testing.T) {
	const address = "https://repo.example.org/os"
	for _, c := range [][2]string{
		{"apt", "hunter 2"}, {"apt", "hunter\t2"}, {"apt", "machine"},
		{"dnf", "hunter$basearch"}, {"dnf", "hunter${releasever}"}, {"yum", "hunter$arch"}, {"yum", "hunter "},
	} {
		manager, user := For(c[0]), withLogin("repo.example.org", "ci", c[1])
		_, _, err := Configure(manager, []Repo{{URL: address}}, nil, user)
		if !diag.IsInput(err) || !strings.Contains(err.Error(), "repo.example.org") || strings.Contains(err.Error(), "hunter") {
			t.Errorf("%q: got %v", c, err)
		}
		_, files, err := Configure(manager, []Repo{{URL: "https://other.example.org"}}, nil, user)
		testenv.Must(t, err)
		for _, file := range files {
			if strings.Contains(string(file.Data), c[1]) {
				t.Errorf("%q: %s holds the login", c, file.Target)
			}
		}
	}
	if _, _, err := Configure(For("apt"), nil, []string{address}, withLogin("repo.example.org", "ci", "a b")); !diag.IsInput(err) {
		t.Errorf("for a mirror: got %v", err)
	}
}
