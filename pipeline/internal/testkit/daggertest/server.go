// Package daggertest is a stand-in for a Dagger session, for tests. It checks
// each query against Dagger's published schemas and executes it on the embedded
// engine. It follows Dagger's documentation and source, and refuses whatever it
// does not model. Passing against it does not show that Dagger itself agrees.
package daggertest

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"testing"

	"github.com/vektah/gqlparser/v2"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/parser"
	traces "go.opentelemetry.io/proto/otlp/trace/v1"
	"golang.org/x/sync/singleflight"

	"gdrstack/pipeline/internal/base/once"
	"gdrstack/pipeline/internal/engine"
	"gdrstack/pipeline/internal/testkit/enginetest"
	"gdrstack/pipeline/internal/testkit/testenv"
)

// SchemaVariable names the directory of Dagger's *.graphqls files.
const SchemaVariable = "GDRSTACK_DAGGER_SCHEMAS"

// Options make the server behave like other installations.
type Options struct {
	// Version is the engine's; the default is a supported one.
	Version string
	// NoLogStream leaves out the undocumented /v1/logs and /v1/traces.
	NoLogStream bool
	// ForbidPrivileged refuses insecureRootCapabilities.
	ForbidPrivileged bool
}

// A Server is one session.
type Server struct {
	Port  int
	Token string

	options Options
	http    *httptest.Server
	schemas []*ast.Schema
	engine  engine.Engine
	scratch string
	mirror  *mirror
	running singleflight.Group

	telemetry telemetry
	receiver  *httptest.Server
	execSpans once.Map[*traces.Span] // by exec key, from the request that first named it

	objects sync.Map // ID to object
	uploads sync.Map // key of a read from the host to its first result
	secrets sync.Map // cache key to the path of the latest secret with it
	results sync.Map // exec key to *execResult
}

// Start starts a session, and returns its Env.
func Start(t testing.TB) []string {
	t.Helper()
	return NewServer(t, Options{}).Env()
}

// Env returns the NAME=value pairs that `dagger run` gives to a program.
func (s *Server) Env() []string {
	return []string{
		"DAGGER_SESSION_PORT=" + strconv.Itoa(s.Port), "DAGGER_SESSION_TOKEN=" + s.Token,
		fmt.Sprintf("TRACEPARENT=00-%x-%x-01", s.telemetry.caller.TraceId, s.telemetry.caller.SpanId),
		"OTEL_EXPORTER_OTLP_TRACES_PROTOCOL=http/protobuf", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT=" + s.receiver.URL + "/v1/traces",
	}
}

// NewServer starts a session that ends with the test.
func NewServer(t testing.TB, options Options) *Server {
	t.Helper()
	return newServer(t, options, Schemas(t), &mirror{dir: t.TempDir()})
}

// NextSession starts another session of the same client on the same engine.
func (s *Server) NextSession(t testing.TB) *Server {
	t.Helper()
	return newServer(t, s.options, s.schemas, s.mirror)
}

func newServer(t testing.TB, options Options, schemas []*ast.Schema, mirror *mirror) *Server {
	t.Helper()
	testenv.Need(t, "cp", "tar")
	s := &Server{Token: rand.Text(), options: options, schemas: schemas, scratch: t.TempDir(), mirror: mirror}
	s.telemetry.caller = &traces.Span{TraceId: randomBytes(16), SpanId: randomBytes(8)}
	s.engine = enginetest.Privileged(t, isPrivileged)
	if len(s.schemas) == 0 {
		t.Logf("queries are not validated, as %s is not set", SchemaVariable)
	}
	routes := http.NewServeMux()
	routes.HandleFunc("POST /query", s.serveQuery)
	if !options.NoLogStream {
		s.telemetry.addRoutes(routes)
	}
	s.http = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, _, _ := r.BasicAuth(); user != s.Token {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		routes.ServeHTTP(w, r)
	}))
	s.receiver = httptest.NewServer(http.HandlerFunc(s.telemetry.receive))
	t.Cleanup(s.receiver.Close)
	t.Cleanup(s.Kill)
	s.Port = s.http.Listener.Addr().(*net.TCPAddr).Port
	return s
}

// Kill ends the session in the middle of whatever it is doing.
func (s *Server) Kill() {
	_ = s.http.Listener.Close()
	s.http.CloseClientConnections()
	s.http.Close()
}

// Schemas returns the published schemas, or none if SchemaVariable is not set.
func Schemas(t testing.TB) []*ast.Schema {
	t.Helper()
	dir := os.Getenv(SchemaVariable)
	if dir == "" {
		return nil
	}
	paths, _ := filepath.Glob(filepath.Join(dir, "*.graphqls"))
	if len(paths) == 0 {
		t.Fatalf("%s=%s holds no *.graphqls file", SchemaVariable, dir)
	}
	var schemas []*ast.Schema
	for _, path := range paths {
		text, err := os.ReadFile(path)
		testenv.Must(t, err)
		schema, err := gqlparser.LoadSchema(&ast.Source{Name: path, Input: string(text)})
		testenv.Must(t, err)
		schemas = append(schemas, schema)
	}
	return schemas
}

type answer struct {
	Data   any           `json:"data"`
	Errors []answerError `json:"errors,omitempty"`
}

type answerError struct {
	Message    string     `json:"message"`
	Extensions *execError `json:"extensions,omitempty"`
}

func (s *Server) serveQuery(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	var reply answer
	selections, err := s.parse(r)
	if err != nil {
		w.WriteHeader(http.StatusUnprocessableEntity)
	} else {
		reply.Data, err = request{Server: s, ctx: r.Context(), span: s.telemetry.startRequest(r)}.selectFields(queryRoot{}, selections)
	}
	if err != nil {
		failure, _ := errors.AsType[*execError](err)
		reply = answer{Errors: []answerError{{Message: err.Error(), Extensions: failure}}}
	}
	_ = json.NewEncoder(w).Encode(reply)
}

func (s *Server) parse(r *http.Request) (ast.SelectionSet, error) {
	var body struct{ Query string }
	if err := json.NewDecoder(r.Body).Decode(&body); err != nil {
		return nil, err
	}
	for _, schema := range s.schemas {
		if _, errs := gqlparser.LoadQueryWithRules(schema, body.Query, nil); errs != nil {
			return nil, errs
		}
	}
	document, err := parser.ParseQuery(&ast.Source{Input: body.Query})
	if err != nil {
		return nil, err
	}
	if len(document.Operations) != 1 || document.Operations[0].Operation != ast.Query {
		return nil, errors.New("a request must hold one query")
	}
	return document.Operations[0].SelectionSet, nil
}
