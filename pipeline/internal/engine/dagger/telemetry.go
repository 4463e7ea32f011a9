package dagger

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"slices"
)

// A spanID holds the bytes of a span's id.
type spanID string

// spanBatch is the part of an OTLP ExportTraceServiceRequest that matters here.
type spanBatch struct {
	ResourceSpans []struct {
		ScopeSpans []struct {
			Spans []struct{ SpanID, ParentSpanID []byte }
		}
	}
}

// logBatch is the same of an ExportLogsServiceRequest.
type logBatch struct {
	ResourceLogs []struct {
		ScopeLogs []struct {
			LogRecords []logRecord
		}
	}
}

type logRecord struct {
	SpanID []byte
	Body   struct {
		StringValue string
		BytesValue  []byte
	}
	Attributes []logAttribute
}

type logAttribute struct {
	Key   string
	Value struct{ IntValue json.Number }
}

func (a logAttribute) meansStdout() bool { return a.Key == "stdio.stream" && a.Value.IntValue == "1" }

// subscribe feeds logs from the session's two streams until ctx ends.
func subscribe(ctx context.Context, t transport, logs *liveLogs) {
	go readEvents(ctx, t, "/v1/traces", func(batch spanBatch) {
		parents := map[spanID]spanID{}
		for _, resource := range batch.ResourceSpans {
			for _, scope := range resource.ScopeSpans {
				for _, span := range scope.Spans {
					parents[spanID(span.SpanID)] = spanID(span.ParentSpanID)
				}
			}
		}
		logs.addSpans(parents)
	})
	go readEvents(ctx, t, "/v1/logs", func(batch logBatch) {
		for _, resource := range batch.ResourceLogs {
			for _, scope := range resource.ScopeLogs {
				for _, record := range scope.LogRecords {
					if slices.ContainsFunc(record.Attributes, logAttribute.meansStdout) {
						logs.addOutput(spanID(record.SpanID), append(record.Body.BytesValue, record.Body.StringValue...))
					}
				}
			}
		}
	})
}

// readEvents decodes each server-sent event at path. It ends silently, as no result depends on them.
func readEvents[T any](ctx context.Context, t transport, path string, deliver func(T)) {
	stream, err := t.events(ctx, path)
	if err != nil {
		return
	}
	defer stream.Close()
	reader := bufio.NewReader(stream)
	var data []byte
	for {
		line, err := reader.ReadBytes('\n')
		if err != nil {
			return
		}
		if part, ok := bytes.CutPrefix(line, []byte("data:")); ok {
			data = append(data, part...)
		} else if len(bytes.TrimSpace(line)) == 0 {
			var event T
			if json.Unmarshal(data, &event) == nil {
				deliver(event)
			}
			data = nil
		}
	}
}
