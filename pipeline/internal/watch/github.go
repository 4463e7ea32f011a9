package watch

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/input/fetch"
)

// TokenVariable holds a GitHub token, which raises the limit on requests.
const TokenVariable = "GITHUB_TOKEN"

const (
	gitHubAPI      = "https://api.github.com/"
	gitHubAttempts = 4
	maxPages       = 100
	largestPage    = 64 << 20
	largestError   = 4 << 10
	// longestWait is the longest wait for a rate limit to end.
	longestWait = 2 * time.Minute
)

// A gitHubItem is a release or a tag.
type gitHubItem struct {
	Name       string `json:"name"`
	Tag        string `json:"tag_name"`
	Draft      bool   `json:"draft"`
	Prerelease bool   `json:"prerelease"`
}

// readGitHub reads every page, since a new release of an old series can be on any. It
// counts pages itself, so that a server cannot send it to another address.
func (r *reader) readGitHub(ctx context.Context, list string) (entries []entry, err error) {
	for page := 1; page <= maxPages; page++ {
		address := fmt.Sprintf("%s?per_page=100&page=%d", list, page)
		items, more, err := r.gitHubPage(ctx, address, r.tokenFor(r.opt.Fetcher.Settings().Rewrite(address)))
		if err != nil {
			return nil, err
		}
		for _, item := range items {
			if !item.Draft && !item.Prerelease {
				entries = append(entries, entry{text: cmp.Or(item.Tag, item.Name)})
			}
		}
		if !more {
			return entries, nil
		}
	}
	return nil, fmt.Errorf("%s has more than %d pages", list, maxPages)
}

// A finalError is an answer that asking again would not change.
type finalError struct{ error }

// A forbiddenError is a 403 that is no rate limit.
type forbiddenError struct{ error }

// A rateLimitError has the time after which GitHub allows requests again.
type rateLimitError struct {
	error
	wait time.Duration
}

func retryGitHub(err error) (again bool, wait time.Duration) {
	var limit rateLimitError
	if errors.As(err, &limit) {
		return limit.wait <= longestWait, limit.wait
	}
	return !errors.As(err, new(finalError)) && !errors.As(err, new(forbiddenError)), 0
}

func (r *reader) gitHubPage(ctx context.Context, address, token string) (items []gitHubItem, more bool, err error) {
	actual := r.opt.Fetcher.Settings().Rewrite(address)
	items, more, err = r.askGitHub(ctx, address, token)
	// An organisation's IP list or token policy refuses a token, yet its public releases can be read with none.
	if token != "" && errors.As(err, new(forbiddenError)) {
		refusal := err.Error()
		if items, more, err = r.askGitHub(ctx, address, ""); err != nil {
			err = fmt.Errorf("with %s: %s; without it: %w", TokenVariable, refusal, err)
		} else {
			r.opt.Fetcher.Noticef("warning: %s was read without %s, which was refused: %s", actual, TokenVariable, refusal)
		}
	}
	if err != nil {
		return nil, false, fmt.Errorf("%s: %w", actual, err)
	}
	return items, more, nil
}

func (r *reader) askGitHub(ctx context.Context, address, token string) (items []gitHubItem, more bool, err error) {
	header := http.Header{"Accept": {"application/vnd.github+json"}}
	if token != "" {
		header.Set("Authorization", "Bearer "+token)
	}
	readPage := func(response *http.Response) error {
		if response.StatusCode != http.StatusOK {
			return statusError(response)
		}
		items, more = nil, strings.Contains(strings.Join(response.Header.Values("Link"), ","), `rel="next"`)
		if err := json.NewDecoder(io.LimitReader(response.Body, largestPage)).Decode(&items); err != nil {
			return fmt.Errorf("the answer is not a list from GitHub: %w", err)
		}
		return nil
	}
	request := fetch.Request{URL: address, Header: header, Attempts: gitHubAttempts, Handle: readPage, Retry: retryGitHub}
	err = r.opt.Fetcher.Do(ctx, request)
	return items, more, err
}

// tokenFor keeps the token from any host but GitHub's; a mirror has its login in the settings.
func (r *reader) tokenFor(address string) string {
	if strings.HasPrefix(address, gitHubAPI) {
		return r.opt.GitHubToken
	}
	return ""
}

func statusError(response *http.Response) error {
	code, header := response.StatusCode, response.Header
	status := fmt.Errorf("HTTP %d %s", code, http.StatusText(code))
	var body struct{ Message string }
	if json.NewDecoder(io.LimitReader(response.Body, largestError)).Decode(&body) == nil && body.Message != "" {
		status = fmt.Errorf("%w: %q", status, body.Message)
	}
	spent := header.Get("X-RateLimit-Remaining") == "0"
	switch {
	case code == http.StatusTooManyRequests, code == http.StatusForbidden && (spent || header.Get("Retry-After") != ""):
		wait := time.Minute // what GitHub asks for when it names no time
		// The server's own date is used, since this machine's clock may differ.
		now, dateErr := http.ParseTime(header.Get("Date"))
		if seconds, err := strconv.ParseInt(header.Get("Retry-After"), 10, 32); err == nil {
			wait = time.Duration(seconds) * time.Second
		} else if reset, err := strconv.ParseInt(header.Get("X-RateLimit-Reset"), 10, 64); err == nil && spent && dateErr == nil {
			wait = max(time.Unix(reset, 0).Sub(now), 0)
		}
		err := fmt.Errorf("the rate limit is reached, for another %v", wait)
		return rateLimitError{diag.WithFix(err, "set %s, or try again then", TokenVariable), wait}
	case code >= http.StatusInternalServerError:
		return status
	case code == http.StatusForbidden:
		return forbiddenError{status}
	case code == http.StatusUnauthorized:
		return finalError{diag.WithFix(status, "correct %s or the login in the settings", TokenVariable)}
	}
	return finalError{status}
}
