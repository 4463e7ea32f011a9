package settings

import (
	"cmp"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/spec/yamlfile"
)

// Path returns the settings file below the user's config directory.
func Path(configDir string) string { return filepath.Join(configDir, "gdrstack", "settings.yaml") }

// Load reads the settings file, which may be absent, and then the environment,
// which wins. configDir is what os.UserConfigDir returns, or "" for no file.
func Load(configDir string, getenv func(string) string) (Settings, error) {
	return loadSome(configDir, getenv, false)
}

// LoadNetwork is Load for the proxy and the CA alone. It serves commands that run without the other settings' secrets.
func LoadNetwork(configDir string, getenv func(string) string) (Settings, error) {
	return loadSome(configDir, getenv, true)
}

func loadSome(configDir string, getenv func(string) string, networkOnly bool) (Settings, error) {
	l := &loader{networkOnly: networkOnly, Settings: Settings{Mirrors: map[string]string{}, Rewrites: map[string]string{}, getenv: getenv}}
	if configDir != "" {
		l.path = Path(configDir)
		if text, err := yamlfile.Read(l.path); err == nil {
			l.readFile(text)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return Settings{}, fmt.Errorf("cannot read the settings: %w", err)
		}
	}
	l.readEnvironment()
	l.hostRoots = readHostRoots(getenv("SSL_CERT_FILE"))
	if err := l.problems.Err(); err != nil {
		return Settings{}, err
	}
	return l.Settings, nil
}

// A loader's errors never quote a value, which may be or hold a password.
type loader struct {
	Settings
	path     string
	problems diag.List
	// networkOnly leaves out the logins and the client certificates.
	networkOnly bool
}

func (l *loader) readEnvironment() {
	// getenv cannot list variables, so the process's own supply the names to ask for.
	names := slices.Collect(maps.Keys(l.Mirrors))
	for _, pair := range os.Environ() {
		if variable, _, _ := strings.Cut(pair, "="); strings.HasPrefix(variable, mirrorPrefix) {
			names = append(names, mirrorName(variable))
		}
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if address := l.getenv(MirrorVariable(name)); address != "" {
			l.Mirrors[name] = l.address(diag.Pos{File: "$" + MirrorVariable(name)}, address)
		}
	}
	for name, field := range map[string]*string{"http_proxy": &l.Proxy.HTTP, "https_proxy": &l.Proxy.HTTPS, "no_proxy": &l.Proxy.NoProxy} {
		*field = cmp.Or(l.getenv(name), l.getenv(strings.ToUpper(name)), *field)
	}
	if path := l.getenv("GDRSTACK_CA_FILE"); path != "" {
		l.PrivateCA = l.readCA(diag.Pos{File: "$GDRSTACK_CA_FILE"}, path)
	}
}

// address checks a URL and moves a login in it to Credentials, so that the
// address itself is safe to show and to write into a root's sources.
func (l *loader) address(pos diag.Pos, text string) string {
	text = strings.TrimRight(text, "/")
	parsed, err := url.Parse(text)
	if err != nil || !isFetchable(parsed) {
		l.problems.Add(pos, "this is not an http, https or file address").
			WithFix("write it like https://mirror.example.org/path or file:///srv/mirror")
		return ""
	}
	if parsed.User == nil {
		return text
	}
	password, _ := parsed.User.Password()
	l.addCredential(pos, Credential{Host: parsed.Host, User: parsed.User.Username(), Password: password})
	parsed.User = nil
	return parsed.String()
}

func isFetchable(u *url.URL) bool {
	if u.Scheme == "file" {
		return u.Host == "" && u.Path != ""
	}
	return (u.Scheme == "http" || u.Scheme == "https") && u.Host != ""
}

func (l *loader) readCA(pos diag.Pos, path string) []byte {
	pem, err := os.ReadFile(path)
	switch {
	case err != nil:
		l.problems.Add(pos, "cannot read the CA file: %v", err).WithFix("name a file of PEM certificates")
	case strings.Contains(string(pem), "PRIVATE KEY-----"):
		l.problems.Add(pos, "%s holds a private key, and the CA file is shown to build steps", path).
			WithFix("name a file with the certificates alone")
	case !x509.NewCertPool().AppendCertsFromPEM(pem):
		l.problems.Add(pos, "%s holds no PEM certificate", path).
			WithFix("convert a DER file with: openssl x509 -inform der -in FILE -out ca.pem")
	default:
		return pem
	}
	return nil
}

func readHostRoots(override string) []byte {
	for _, path := range []string{
		override,
		"/etc/ssl/certs/ca-certificates.crt",
		"/etc/pki/tls/certs/ca-bundle.crt",
		"/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
		"/etc/ssl/ca-bundle.pem",
		"/etc/ssl/cert.pem",
	} {
		if pem, err := os.ReadFile(path); err == nil {
			return pem
		}
	}
	return nil
}
