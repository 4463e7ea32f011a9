package dagger

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"io"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"
)

// A traceID ties log records to the request that named their command.
type traceID [16]byte

// liveLogs hands the session's log records to the commands that await them.
// The stream is undocumented and may lag, so it only shows output early.
// What it misses is taken from the command's result.
type liveLogs struct {
	followers sync.Map // traceID to *follower
}

// A follower writes one command's log.
type follower struct {
	trace traceID

	mutex   sync.Mutex
	log     io.Writer
	written []byte
	ended   bool
	err     error
}

// logBatch is the part of an OTLP ExportLogsServiceRequest that matters here.
type logBatch struct {
	ResourceLogs []struct {
		ScopeLogs []struct {
			LogRecords []logRecord
		}
	}
}

type logRecord struct {
	TraceID []byte
	Body    struct {
		StringValue string
		BytesValue  []byte
	}
	Attributes []logAttribute
}

type logAttribute struct {
	Key   string
	Value struct{ IntValue json.Number }
}

func (l *liveLogs) read(ctx context.Context, t transport) {
	stream, err := t.logEvents(ctx)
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
			l.deliver(data)
			data = nil
		}
	}
}

func (l *liveLogs) deliver(event []byte) {
	var batch logBatch
	if json.Unmarshal(event, &batch) != nil {
		return
	}
	for _, resource := range batch.ResourceLogs {
		for _, scope := range resource.ScopeLogs {
			for _, record := range scope.LogRecords {
				if len(record.TraceID) != len(traceID{}) || !slices.ContainsFunc(record.Attributes, logAttribute.meansStdout) {
					continue
				}
				found, _ := l.followers.Load(traceID(record.TraceID))
				if f, ok := found.(*follower); ok {
					f.stream(append(record.Body.BytesValue, record.Body.StringValue...))
				}
			}
		}
	}
}

func (a logAttribute) meansStdout() bool { return a.Key == "stdio.stream" && a.Value.IntValue == "1" }

// follow streams a new trace's records to log, until stop.
func (l *liveLogs) follow(log io.Writer) (f *follower, stop func()) {
	f = &follower{log: log}
	_, _ = rand.Read(f.trace[:])
	l.followers.Store(f.trace, f)
	return f, func() {
		l.followers.Delete(f.trace)
		f.mutex.Lock()
		defer f.mutex.Unlock()
		f.ended = true
	}
}

func (f *follower) stream(data []byte) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if !f.ended && f.err == nil {
		f.written = append(f.written, data...)
		_, f.err = f.log.Write(data)
	}
}

// complete writes what the stream has not brought of the whole log.
func (f *follower) complete(whole string) error {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.ended = true
	if f.err == nil {
		_, f.err = io.WriteString(f.log, remainder(string(f.written), whole))
	}
	return f.err
}

func remainder(written, whole string) string {
	// JSON has replaced each byte of whole that was not UTF-8; ranging does the same.
	rest := whole
	for i, r := range written {
		var found bool
		if rest, found = strings.CutPrefix(rest, string(r)); found {
			continue
		}
		if tail, ok := strings.CutPrefix(rest, written[i:]); ok && !utf8.FullRuneInString(written[i:]) {
			return tail
		}
		return "\n[gdrstack: the live log had a gap; here is the rest in full]\n" + rest
	}
	return rest
}
