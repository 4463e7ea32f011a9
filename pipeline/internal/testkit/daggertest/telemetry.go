package daggertest

import (
	"encoding/hex"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	collector "go.opentelemetry.io/proto/otlp/collector/logs/v1"
	common "go.opentelemetry.io/proto/otlp/common/v1"
	logs "go.opentelemetry.io/proto/otlp/logs/v1"
	"google.golang.org/protobuf/encoding/protojson"
)

const batchInterval = 100 * time.Millisecond

// A logStream replays all records to each subscriber, in batches that may trail a query's answer.
type logStream struct {
	mutex   sync.Mutex
	records []*logs.LogRecord
}

func (l *logStream) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "text/event-stream")
	_, _ = fmt.Fprint(w, "event: subscribed\ndata: \n\n")
	for sent := 0; http.NewResponseController(w).Flush() == nil; {
		select {
		case <-r.Context().Done():
			return
		case <-time.After(batchInterval):
		}
		l.mutex.Lock()
		batch := l.records[sent:]
		l.mutex.Unlock()
		if len(batch) == 0 {
			continue
		}
		sent += len(batch)
		data, err := protojson.Marshal(&collector.ExportLogsServiceRequest{
			ResourceLogs: []*logs.ResourceLogs{{ScopeLogs: []*logs.ScopeLogs{{LogRecords: batch}}}},
		})
		if err != nil {
			return
		}
		_, _ = fmt.Fprintf(w, "id: %d\nevent: logs\ndata: %s\n\n", sent, data)
	}
}

// liveOutput turns what one command prints into records.
type liveOutput struct {
	stream   *logStream
	trace    string
	scrub    *strings.Replacer
	onStderr bool
}

func (o *liveOutput) Write(data []byte) (int, error) {
	text := o.scrub.Replace(string(data))
	if !o.onStderr {
		var stdout string
		stdout, text, o.onStderr = strings.Cut(text, stderrMark)
		o.record(1, stdout)
	}
	o.record(2, text)
	return len(data), nil
}

func (o *liveOutput) record(stream int64, text string) {
	if text == "" {
		return
	}
	trace, _ := hex.DecodeString(o.trace)
	o.stream.mutex.Lock()
	defer o.stream.mutex.Unlock()
	o.stream.records = append(o.stream.records, &logs.LogRecord{
		TraceId:    trace,
		Body:       &common.AnyValue{Value: &common.AnyValue_StringValue{StringValue: string([]rune(text))}},
		Attributes: []*common.KeyValue{{Key: "stdio.stream", Value: &common.AnyValue{Value: &common.AnyValue_IntValue{IntValue: stream}}}},
	})
}
