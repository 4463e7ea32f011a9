// Package daggertest is a stand-in for a Dagger session, for tests. It checks
// each query against Dagger's published schemas and executes it on the embedded
// engine. It follows Dagger's documented behaviour, and refuses whatever it
// does not model. Passing against it does not show that Dagger itself agrees.
package daggertest

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/vektah/gqlparser/v2"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/parser"
	"golang.org/x/sync/singleflight"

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
	// NoLogStream leaves out the undocumented /v1/logs.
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
	logs    logStream
	running singleflight.Group

	objects sync.Map // ID to object
	uploads sync.Map // host path to the object first read there
	secrets sync.Map // cache key to the path of the latest secret with it
	traces  sync.Map // exec key to the trace that first named it
	results sync.Map // exec key to *execResult
}

// Start starts a session, and returns the NAME=value pairs with which a program joins it.
func Start(t testing.TB) []string {
	t.Helper()
	server := NewServer(t, Options{})
	return []string{"DAGGER_SESSION_PORT=" + strconv.Itoa(server.Port), "DAGGER_SESSION_TOKEN=" + server.Token}
}

// NewServer starts a session that ends with the test.
func NewServer(t testing.TB, options Options) *Server {
	t.Helper()
	testenv.Need(t, "cp", "tar")
	s := &Server{Token: rand.Text(), options: options, schemas: Schemas(t), scratch: t.TempDir()}
	s.engine = enginetest.Privileged(t, isPrivileged)
	if len(s.schemas) == 0 {
		t.Logf("queries are not validated, as %s is not set", SchemaVariable)
	}
	routes := http.NewServeMux()
	routes.HandleFunc("POST /query", s.serveQuery)
	if !options.NoLogStream {
		routes.Handle("GET /v1/logs", &s.logs)
	}
	s.http = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, _, _ := r.BasicAuth(); user != s.Token {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		routes.ServeHTTP(w, r)
	}))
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
		_, trace, _ := strings.Cut(r.Header.Get("Traceparent"), "-")
		trace, _, _ = strings.Cut(trace, "-")
		reply.Data, err = request{Server: s, ctx: r.Context(), trace: trace}.selectFields(queryRoot{}, selections)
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
