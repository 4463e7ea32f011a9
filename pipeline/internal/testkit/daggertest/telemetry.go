package daggertest

import (
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	logexport "go.opentelemetry.io/proto/otlp/collector/logs/v1"
	spanexport "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	common "go.opentelemetry.io/proto/otlp/common/v1"
	logs "go.opentelemetry.io/proto/otlp/logs/v1"
	traces "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
)

// Nothing orders Dagger's two streams. With these intervals, records often come before their spans.
const (
	logInterval  = 100 * time.Millisecond
	spanInterval = 170 * time.Millisecond
)

// A stream replays all its items to each subscriber, in batches that may trail a query's answer.
type stream[T any] struct {
	mutex sync.Mutex
	items []T
}

func (s *stream[T]) add(items ...T) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.items = append(s.items, items...)
}

func (s *stream[T]) all() []T {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return slices.Clip(s.items)
}

func (s *stream[T]) handler(event string, interval time.Duration, wrap func([]T) proto.Message) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		_, _ = fmt.Fprint(w, "event: subscribed\ndata: \n\n")
		for sent := 0; http.NewResponseController(w).Flush() == nil; {
			select {
			case <-r.Context().Done():
				return
			case <-time.After(interval):
			}
			batch := s.all()[sent:]
			if len(batch) == 0 {
				continue
			}
			sent += len(batch)
			data, err := protojson.Marshal(wrap(batch))
			if err != nil {
				return
			}
			_, _ = fmt.Fprintf(w, "id: %d\nevent: %s\ndata: %s\n\n", sent, event, data)
		}
	}
}

// telemetry is all that a session's UI gets.
type telemetry struct {
	// caller is the span of `dagger run`.
	caller *traces.Span
	logs   stream[*logs.LogRecord]
	// spans are the engine's own. Those that a program has exported are not streamed back to it.
	spans, exported stream[*traces.Span]
}

func (t *telemetry) addRoutes(routes *http.ServeMux) {
	routes.Handle("GET /v1/logs", t.logs.handler("logs", logInterval, func(batch []*logs.LogRecord) proto.Message {
		return &logexport.ExportLogsServiceRequest{ResourceLogs: []*logs.ResourceLogs{{ScopeLogs: []*logs.ScopeLogs{{LogRecords: batch}}}}}
	}))
	routes.Handle("GET /v1/traces", t.spans.handler("spans", spanInterval, func(batch []*traces.Span) proto.Message {
		return &spanexport.ExportTraceServiceRequest{ResourceSpans: []*traces.ResourceSpans{{ScopeSpans: []*traces.ScopeSpans{{Spans: batch}}}}}
	}))
}

// receive is the OTLP endpoint that Dagger names to a program. It reads only plain protobuf.
func (t *telemetry) receive(w http.ResponseWriter, r *http.Request) {
	var batch spanexport.ExportTraceServiceRequest
	body, err := io.ReadAll(r.Body)
	if err != nil || r.URL.Path != "/v1/traces" || proto.Unmarshal(body, &batch) != nil {
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	for _, resource := range batch.ResourceSpans {
		for _, scope := range resource.ScopeSpans {
			t.exported.add(scope.Spans...)
		}
	}
	w.WriteHeader(http.StatusCreated)
}

func randomBytes(n int) []byte {
	data := make([]byte, n)
	_, _ = rand.Read(data)
	return data
}

func (t *telemetry) start(name string, parent *traces.Span) *traces.Span {
	span := &traces.Span{Name: name, TraceId: parent.TraceId, ParentSpanId: parent.SpanId, SpanId: randomBytes(8)}
	t.spans.add(span)
	return span
}

// startRequest puts a request below its Traceparent, or else below the caller.
func (t *telemetry) startRequest(r *http.Request) *traces.Span {
	parent := t.caller
	if parts := strings.Split(r.Header.Get("Traceparent"), "-"); len(parts) == 4 {
		parent = &traces.Span{}
		parent.TraceId, _ = hex.DecodeString(parts[1])
		parent.SpanId, _ = hex.DecodeString(parts[2])
	}
	return t.start("POST /query", parent)
}

func (t *telemetry) record(span *traces.Span, stream int64, text string) {
	if text == "" {
		return
	}
	t.logs.add(&logs.LogRecord{
		TraceId: span.TraceId, SpanId: span.SpanId,
		Body:       &common.AnyValue{Value: &common.AnyValue_StringValue{StringValue: string([]rune(text))}},
		Attributes: []*common.KeyValue{{Key: "stdio.stream", Value: &common.AnyValue{Value: &common.AnyValue_IntValue{IntValue: stream}}}},
	})
}

// A Span is a row of Dagger's UI.
type Span struct {
	// Path has the names of the spans from the caller's down to this one, without the caller's.
	Path []string
	// Shown is false for a span that does not descend from the caller's, which the UI leaves out.
	Shown           bool
	Running, Failed bool
	// Printed is what a command printed on both its streams.
	Printed string
}

// Commands returns the span of each command that a query has named.
func (s *Server) Commands() []Span {
	return s.telemetry.rows(func(span *traces.Span) bool { return span.Name == execSpan })
}

// Exported returns the spans that programs have sent, each as it was sent last.
func (s *Server) Exported() []Span {
	return s.telemetry.rows(func(span *traces.Span) bool { return span.StartTimeUnixNano != 0 })
}

func (t *telemetry) rows(wanted func(*traces.Span) bool) (rows []Span) {
	key := func(trace, span []byte) string { return string(trace) + string(span) }
	all, latest, printed := slices.Concat(t.spans.all(), t.exported.all()), map[string]*traces.Span{}, map[string]string{}
	for _, span := range all {
		latest[key(span.TraceId, span.SpanId)] = span
	}
	for _, record := range t.logs.all() {
		printed[key(record.TraceId, record.SpanId)] += record.Body.GetStringValue()
	}
	for _, span := range all {
		own := key(span.TraceId, span.SpanId)
		if latest[own] != span || !wanted(span) {
			continue
		}
		row := Span{
			Printed: printed[own], Running: span.EndTimeUnixNano < span.StartTimeUnixNano,
			Failed: span.GetStatus().GetCode() == traces.Status_STATUS_CODE_ERROR,
		}
		for above := span; above != nil; above = latest[key(above.TraceId, above.ParentSpanId)] {
			row.Path = slices.Insert(row.Path, 0, above.Name)
			row.Shown = key(above.TraceId, above.ParentSpanId) == key(t.caller.TraceId, t.caller.SpanId)
		}
		rows = append(rows, row)
	}
	return rows
}
