package settings

import (
	"encoding/base64"
	"math/rand/v2"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/testkit/testenv"
)

func load(t testing.TB, text string, env map[string]string) (Settings, error) {
	dir := t.TempDir()
	testenv.WriteFile(t, Path(dir), text)
	testenv.WriteFile(t, filepath.Join(dir, "gdrstack", "token"), "from-file\n")
	return Load(dir, func(name string) string { return env[name] })
}

func TestLoad(t *testing.T) {
	s, err := load(t, `format: 1
mirrors:
  debian: https://mirror.example.org/debian/
  conda-forge: https://mirror.example.org/conda
  private: https://ci:in%2Furl@private.example.org/apt
rewrites:
  https://code.example.org: https://proxy.example.org/code/
  https://code.example.org/big/: file:///srv/big
  https://cdn.example.org/: https://cdn.example.org/site/
proxy: {url: "http://proxy.example.org:3128", no_proxy: [a.example.org, b.example.org]}
credentials:
  - {host: a.example.org, user: a, password: 007}
  - {host: "a.example.org:8443", user: b, password_env: TOKEN}
  - {host: c.example.org, user: c, password_file: token}
`, map[string]string{
		"TOKEN": "from-env", "HTTPS_PROXY": "http://other.example.org:1",
		"GDRSTACK_MIRROR_CONDA_FORGE": "file:///srv/conda", "GDRSTACK_MIRROR_OS_9_4": "https://vault.example.org/",
	})
	testenv.Must(t, err)
	for name, want := range map[string]string{
		"debian": "https://mirror.example.org/debian", "conda-forge": "file:///srv/conda",
		"private": "https://private.example.org/apt", "os-9.4": "https://vault.example.org", "unset": "",
	} {
		if got := s.Mirror(name); got != want {
			t.Errorf("mirror %s: got %q, want %q", name, got, want)
		}
	}
	for from, want := range map[string]string{
		"https://code.example.org/a.tgz":     "https://proxy.example.org/code/a.tgz",
		"https://code.example.org/big/a.tgz": "file:///srv/big/a.tgz",
		"https://code.example.org.test/a":    "https://code.example.org.test/a",
		"https://cdn.example.org/a":          "https://cdn.example.org/site/a",
	} {
		if got := s.Rewrite(from); got != want || s.Rewrite(got) != want {
			t.Errorf("%s: got %s, then %s; want %s", from, got, s.Rewrite(got), want)
		}
	}
	for host, want := range map[string]string{
		"A.example.org": "007", "a.example.org:80": "007", "a.example.org:8443": "from-env",
		"c.example.org": "from-file", "private.example.org": "in/url", "x.a.example.org": "",
	} {
		if got, _ := s.CredentialFor(host); got.Password != want {
			t.Errorf("login for %s: got %q, want %q", host, got.Password, want)
		}
	}
	for _, want := range []string{"http_proxy=http://proxy.example.org:3128", "https_proxy=http://other.example.org:1", "NO_PROXY=a.example.org,b.example.org"} {
		if !slices.Contains(s.ProxyEnv(), want) {
			t.Errorf("%v lacks %s", s.ProxyEnv(), want)
		}
	}
}

func TestMirrorFromTheEnvironmentAlone(t *testing.T) {
	env := map[string]string{"GDRSTACK_MIRROR_CONDA_FORGE": "https://ci:pass@mirror.example.org/conda/"}
	t.Setenv("GDRSTACK_MIRROR_CONDA_FORGE", "only the name is taken from here")
	s, err := Load(t.TempDir(), func(name string) string { return env[name] })
	if err != nil || s.Mirrors["conda-forge"] != "https://mirror.example.org/conda" || len(s.Credentials) != 1 {
		t.Errorf("got %+v, %v", s.Mirrors, err)
	}
}

func TestErrorsHaveAPlaceAndNoSecret(t *testing.T) {
	const login = "format: 1\ncredentials:\n  - host: a.example.org\n    user: a\n"
	for text, want := range map[string]string{
		"mirrors: {}":                                  `settings.yaml:1:1: the file needs a value for "format"`,
		"format: 2\nnew: key":                          "upgrade gdrstack",
		"format: 1\nmirror: {}":                        `did you mean "mirrors"`,
		"format: 1\nmirrors: {a: 'ftp://u:hunter2@x'}": "settings.yaml:2:11: this is not an http",
		"format: 1\nproxy: 'u:hunter2@proxy'":          "settings.yaml:2:8: this is not a proxy",
		"format: 1\nca_file: token":                    "holds no PEM certificate",
		"format: 1\nca_file: absent":                   "cannot read the CA file",
		"format: 1\ncredentials: ['u:hunter2@host']":   "settings.yaml:2:15: credentials takes keys and values",
		"format: 1\ncredentials: [{password:hunter2}]": `unknown key "password"`,
		login:                            "exactly one password",
		login + "    password: *hunter2": "settings.yaml:5:",
		login + "    password: \"hunter2\\nmore\"":                "more than one line",
		login + "    password: !hunter2":                          "settings.yaml:5:15: YAML reads this as a tag",
		login + "    password: hunter2\xe9":                       "settings.yaml:5:15: this value holds a character that is not UTF-8",
		login + "    password: [hunter2]":                         "password takes a single value, not a list",
		"format: hunter2":                                         "format takes a whole number",
		"credentials: [{password: a,hunter2}]":                    "settings.yaml:1:28: unknown key in credentials",
		"rewrites: {'https://u:hunter2@x': [a]}":                  "settings.yaml:1:35: ",
		"rewrites: {'//u:hunter2@': a, '//u:hunter2@': b}":        "duplicate key",
		login + "    password_env: hunter2":                       "settings.yaml:5:19: the variable named here is not set",
		login + "    password: hunter2\n    password_file: token": "exactly one password",
	} {
		_, err := load(t, text, nil)
		if !diag.IsInput(err) || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s\ngot %v\nwant %s", text, err, want)
		}
	}
}

var withSecrets = Settings{
	Credentials: []Credential{{"a.example.org", "ci", "s3cr/t +x"}, {"b.example.org", "ci", "s3cr"}},
	Proxy:       Proxy{HTTPS: "me:pr0xy@proxy.example.org:3128"},
}

func TestRedactHidesEveryForm(t *testing.T) {
	for _, secret := range []string{"s3cr/t +x", url.QueryEscape("s3cr/t +x"), base64.StdEncoding.EncodeToString([]byte("ci:s3cr/t +x")), "pr0xy"} {
		if got := withSecrets.Redact("<" + secret + ">"); got != "<***>" {
			t.Errorf("%q became %q", secret, got)
		}
	}
	const plain = " https://a.example.org:8443/os@sha256:0 hpc@example.org"
	if got := (Settings{}).Redact("https://u:p@ss@a.example.org/x" + plain); got != "https://***@a.example.org/x"+plain {
		t.Errorf("got %q", got)
	}
}

func TestRedactWriterHidesASecretThatAnOverlongLineSplits(t *testing.T) {
	const tail = "s3cr/t +x and then some more words"
	filler := strings.Repeat(".", longestLine+1)
	for split := range len(tail) {
		var out strings.Builder
		w := withSecrets.RedactWriter(&out)
		for _, part := range []string{filler + tail[:split], tail[split:]} {
			_, err := w.Write([]byte(part))
			testenv.Must(t, err)
		}
		testenv.Must(t, w.Close())
		if got := strings.TrimPrefix(out.String(), filler); got != "*** and then some more words" {
			t.Errorf("split at %d: got %.60q", split, got)
		}
	}
}

func TestRedactWriterWhereverWritesSplit(t *testing.T) {
	for text, step := range map[string]int{
		strings.Repeat("get s3cr/t +x\nhttp://u:p@h/ 10%\r", 200) + "end pr0xy": 9,
		strings.Repeat("no line end s3cr/t +x ", longestLine/10):                1 << 16,
	} {
		random := rand.New(rand.NewPCG(1, 2))
		var out strings.Builder
		w := withSecrets.RedactWriter(&out)
		for rest := text; rest != ""; {
			n := min(1+random.IntN(step), len(rest))
			_, err := w.Write([]byte(rest[:n]))
			testenv.Must(t, err)
			rest = rest[n:]
		}
		if out.Len() == 0 {
			t.Error("nothing was written before Close")
		}
		testenv.Must(t, w.Close())
		if out.String() != withSecrets.Redact(text) {
			t.Errorf("the stream differs from the whole for %.30q", text)
		}
	}
}
