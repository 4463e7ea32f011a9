package settings

import (
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/spec/yamlfile"
)

// format is the version of settings.yaml.
const format = 1

type file struct {
	Format       int                         `yaml:"format,required"`
	Mirrors      yamlfile.Map[yamlfile.Text] `yaml:"mirrors"`
	Rewrites     yamlfile.Map[yamlfile.Text] `yaml:"rewrites"`
	Proxy        *proxyEntry                 `yaml:"proxy"`
	CAFile       yamlfile.Text               `yaml:"ca_file"`
	Credentials  []loginEntry                `yaml:"credentials"`
	Certificates []certificateEntry          `yaml:"client_certificates"`
}

type proxyEntry struct {
	URL     yamlfile.Text `yaml:"url,required,short"`
	NoProxy []string      `yaml:"no_proxy"`
}

type loginEntry struct {
	Pos          diag.Pos
	Host         yamlfile.Text `yaml:"host,required"`
	User         string        `yaml:"user,required"`
	Password     string        `yaml:"password"`
	PasswordEnv  yamlfile.Text `yaml:"password_env"`
	PasswordFile yamlfile.Text `yaml:"password_file"`
}

func (l *loader) readFile(text []byte) {
	var f file
	if l.problems = yamlfile.DecodeSecret(l.path, text, format, &f); len(l.problems) > 0 {
		return
	}
	for _, mirror := range f.Mirrors {
		l.Mirrors[mirror.Key] = l.address(mirror.Pos, mirror.Value.Value)
	}
	for _, rule := range f.Rewrites {
		// Whole path segments only: https://example.org must not match https://example.org.uk.
		l.Rewrites[l.address(rule.Pos, rule.Key)+"/"] = l.address(rule.Pos, rule.Value.Value) + "/"
	}
	if f.Proxy != nil {
		address := f.Proxy.URL
		if parsed, err := url.Parse(address.Value); err != nil || parsed.Host == "" {
			l.problems.Add(address.Pos, "this is not a proxy's address").WithFix("write it like http://proxy.example.org:3128")
		}
		l.Proxy = Proxy{HTTP: address.Value, HTTPS: address.Value, NoProxy: strings.Join(f.Proxy.NoProxy, ",")}
	}
	if f.CAFile.Value != "" {
		l.PrivateCA = l.readCA(f.CAFile.Pos, l.besideFile(f.CAFile.Value))
	}
	if l.networkOnly {
		return
	}
	for _, login := range f.Credentials {
		l.readLogin(login)
	}
	for _, certificate := range f.Certificates {
		l.readCertificate(certificate)
	}
}

// besideFile resolves a path, which is relative to the settings file.
func (l *loader) besideFile(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(l.path), path)
}

func (l *loader) checkHost(of string, host yamlfile.Text) {
	if host.Value == "" || strings.ContainsAny(host.Value, "/@ \n") {
		l.problems.Add(host.Pos, "a %s's host has no scheme and no path", of).WithFix("write it like mirror.example.org or mirror.example.org:8443")
	}
}

func (l *loader) readLogin(login loginEntry) {
	l.checkHost("login", login.Host)
	var passwords []string
	if login.Password != "" {
		passwords = append(passwords, login.Password)
	}
	if variable := login.PasswordEnv; variable.Value != "" {
		password := l.getenv(variable.Value)
		if password == "" {
			l.problems.Add(variable.Pos, "the variable named here is not set").WithFix("set it to the password, or remove this login")
			return
		}
		passwords = append(passwords, password)
	}
	if path := login.PasswordFile; path.Value != "" {
		text, err := os.ReadFile(l.besideFile(path.Value))
		if err != nil {
			l.problems.Add(path.Pos, "cannot read the password: %v", err).WithFix("name a file that holds it on one line")
			return
		}
		passwords = append(passwords, string(text))
	}
	if len(passwords) != 1 {
		l.problems.Add(login.Pos, "a login needs exactly one password").WithFix("give one of password, password_env and password_file")
		return
	}
	l.addCredential(login.Pos, Credential{login.Host.Value, login.User, strings.TrimRight(passwords[0], "\r\n")})
}

// addCredential insists on one line, since logs are redacted a line at a time.
func (l *loader) addCredential(pos diag.Pos, credential Credential) {
	if strings.ContainsAny(credential.User+credential.Password, "\r\n\x00") {
		l.problems.Add(pos, "a user or a password spans more than one line").WithFix("keep each on one line")
	}
	l.Credentials = append(l.Credentials, credential)
}
