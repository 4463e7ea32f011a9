package dagger

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"go.opentelemetry.io/otel/propagation"
)

// A transport speaks HTTP to the dagger command, which relays to the engine.
type transport struct {
	session Session
	client  *http.Client
}

func newTransport(session Session) transport {
	// The zero Transport uses no proxy, which must never see the token.
	return transport{session: session, client: &http.Client{Transport: &http.Transport{}}}
}

// errUnreachable is wrapped by failures of the session rather than of a query.
var errUnreachable = errors.New("the Dagger session does not answer")

// A queryError is an entry of a GraphQL answer's errors.
type queryError struct {
	Message    string `json:"message"`
	Extensions struct {
		Type     string `json:"_type"`
		ExitCode int    `json:"exitCode"`
		Stdout   string `json:"stdout"`
		Stderr   string `json:"stderr"`
	} `json:"extensions"`
}

func (e *queryError) Error() string { return e.Message }

func (e *queryError) isExit() bool {
	return e.Extensions.Type == "EXEC_ERROR" && e.Extensions.ExitCode > 0
}

func (t transport) send(ctx context.Context, method, path string, header http.Header, body []byte) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, fmt.Sprintf("http://127.0.0.1:%d%s", t.session.Port, path), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header = header
	request.SetBasicAuth(t.session.Token, "")
	response, err := t.client.Do(request)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errUnreachable, err)
	}
	return response, nil
}

// post returns a query's data. What its commands print is logged below the span of ctx, if any.
func (t transport) post(ctx context.Context, query string) (json.RawMessage, error) {
	body, err := json.Marshal(struct {
		Query string `json:"query"`
	}{query})
	if err != nil {
		return nil, err
	}
	header := http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json"}}
	propagation.TraceContext{}.Inject(ctx, propagation.HeaderCarrier(header))
	response, err := t.send(ctx, http.MethodPost, "/query", header, body)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if body, err = io.ReadAll(response.Body); err != nil {
		return nil, fmt.Errorf("%w: %w", errUnreachable, err)
	}
	return parseAnswer(response.StatusCode, body)
}

func parseAnswer(status int, body []byte) (json.RawMessage, error) {
	var answer struct {
		Data   json.RawMessage `json:"data"`
		Errors []*queryError   `json:"errors"`
	}
	decodeErr := json.Unmarshal(body, &answer)
	switch {
	case status == http.StatusUnauthorized:
		return nil, errors.New("the Dagger session refused the token")
	case status == http.StatusUnprocessableEntity:
		return nil, fmt.Errorf("this version of Dagger refused a query: %.500s", body)
	case status != http.StatusOK:
		return nil, fmt.Errorf("%w: HTTP %d: %.500s", errUnreachable, status, strings.TrimSpace(string(body)))
	case decodeErr != nil:
		return nil, fmt.Errorf("reading Dagger's answer: %w", decodeErr)
	}
	// Sibling fields fail together, and a command's failure says the most.
	for _, failure := range answer.Errors {
		if failure.isExit() {
			return nil, failure
		}
	}
	if len(answer.Errors) > 0 {
		return nil, answer.Errors[0]
	}
	return answer.Data, nil
}

// events opens one of the session's streams of server-sent events.
func (t transport) events(ctx context.Context, path string) (io.ReadCloser, error) {
	response, err := t.send(ctx, http.MethodGet, path, http.Header{"Accept": {"text/event-stream"}}, nil)
	if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		return nil, errors.Join(errors.New(response.Status), response.Body.Close())
	}
	return response.Body, nil
}
