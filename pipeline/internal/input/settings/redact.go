package settings

import (
	"bytes"
	"encoding/base64"
	"io"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
)

const hidden = "***"

// These also cover addresses that came from elsewhere, such as a stack file or a redirect.
var (
	// loginInURL is a name and a password, or over http a token in the place of a name.
	loginInURL = regexp.MustCompile(`(://)[^/\s@:]*:[^/\s]*@|(https?://)[^/\s@:]+@`)
	// queryInURL leaves the punctuation that follows an address in a sentence.
	queryInURL = regexp.MustCompile(`(://[^\s?"]+\?)[^\s"]*[^\s"':,;.)]`)
	// tokenInPath is how the address of a conda channel holds one.
	tokenInPath = regexp.MustCompile(`(://[^/\s]+/t/)[\w-]{16,}`)
)

// Passwords returns the passwords of the logins and the proxy, in each form in which programs print one.
func (s Settings) Passwords() []string {
	s.Certificates = nil
	return s.secrets()
}

// secrets returns each password in the forms in which programs print one, and the lines of each client certificate.
func (s Settings) secrets() []string {
	logins := slices.Clone(s.Credentials)
	for _, proxy := range []string{s.Proxy.HTTP, s.Proxy.HTTPS} {
		if !strings.Contains(proxy, "://") {
			proxy = "http://" + proxy
		}
		if parsed, err := url.Parse(proxy); err == nil && parsed.User != nil {
			password, _ := parsed.User.Password()
			logins = append(logins, Credential{User: parsed.User.Username(), Password: password})
		}
	}
	var secrets []string
	for _, login := range logins {
		secret := login.Password
		if secret == "" {
			secret = login.User // A token in the place of a name.
		}
		if secret != "" {
			secrets = append(secrets, secret, url.QueryEscape(secret), url.PathEscape(secret), url.User(secret).String(),
				base64.StdEncoding.EncodeToString([]byte(login.User+":"+login.Password)))
		}
	}
	for _, certificate := range s.Certificates {
		secrets = append(secrets, certificate.lines()...)
	}
	// Longest first, so that one secret inside another leaves no remainder.
	slices.SortStableFunc(secrets, func(a, b string) int { return len(b) - len(a) })
	return slices.Compact(secrets)
}

func redact(text string, secrets []string) string {
	for _, secret := range secrets {
		text = strings.ReplaceAll(text, secret, hidden)
	}
	if !strings.Contains(text, "://") {
		return text
	}
	text = loginInURL.ReplaceAllString(text, "${1}${2}"+hidden+"@")
	return queryInURL.ReplaceAllString(tokenInPath.ReplaceAllString(text, "${1}"+hidden), "${1}"+hidden)
}

// Redact hides every password of the settings, and any login or query inside a URL.
func (s Settings) Redact(text string) string { return redact(text, s.secrets()) }

// RedactWriter redacts a stream, a line at a time. Close writes an unfinished
// last line and leaves w open. The writer is safe for concurrent use.
func (s Settings) RedactWriter(w io.Writer) io.WriteCloser {
	return &redactWriter{out: w, secrets: s.secrets()}
}

// longestLine bounds what is held back of output that has no line ends.
const longestLine = 1 << 20

type redactWriter struct {
	out     io.Writer
	secrets []string

	mu      sync.Mutex
	pending []byte
}

func (w *redactWriter) Write(data []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	before := len(w.pending)
	w.pending = append(w.pending, data...)
	if end := bytes.LastIndexAny(data, "\r\n"); end >= 0 {
		return len(data), w.flush(before + end + 1)
	}
	if len(w.pending) > longestLine {
		// Write only the first half, since the end may hold the start of a secret or a login.
		end := w.safeLength()
		head := redact(string(w.pending[:end]), w.secrets)
		w.pending = append([]byte(head), w.pending[end:]...)
		return len(data), w.flush(len(head) / 2)
	}
	return len(data), nil
}

// safeLength returns how much of pending can be redacted whatever follows: a
// secret at its very end may be the start of a longer one.
func (w *redactWriter) safeLength() int {
	if len(w.secrets) == 0 {
		return len(w.pending)
	}
	end := max(len(w.pending)-len(w.secrets[0]), 0)
	splits := func(secret string) bool {
		return bytes.Contains(w.pending[max(end-len(secret)+1, 0):end+len(secret)-1], []byte(secret))
	}
	for end > 0 && slices.ContainsFunc(w.secrets, splits) {
		end--
	}
	return end
}

func (w *redactWriter) flush(length int) error {
	if length == 0 {
		return nil
	}
	text := w.pending[:length]
	if len(w.secrets) > 0 || bytes.Contains(text, []byte("://")) {
		text = []byte(redact(string(text), w.secrets))
	}
	_, err := w.out.Write(text)
	w.pending = append(w.pending[:0], w.pending[length:]...)
	return err
}

func (w *redactWriter) Close() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.flush(len(w.pending))
}
