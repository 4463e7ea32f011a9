package dagger

import (
	"context"
	"io"
	"maps"
	"strings"
	"sync"
	"unicode/utf8"

	"go.opentelemetry.io/otel/trace"
)

const (
	// heldLimit bounds the output that no command has claimed, such as another program's in the same session.
	heldLimit = 8 << 20
	// depthLimit is far more than the spans that Dagger puts between a request and its command.
	depthLimit = 64
)

// liveLogs hands the session's log records to the commands that await them.
// A record names a span of Dagger's, which descends from the command's own.
// The streams of both are undocumented and may lag, so they only show output
// early. What they miss is taken from the command's result.
type liveLogs struct {
	mutex     sync.Mutex
	parents   map[spanID]spanID
	followers map[spanID]*follower
	// held is output that came before the spans that lead to its command.
	held      map[spanID][]byte
	heldBytes int
}

func newLiveLogs() *liveLogs {
	return &liveLogs{parents: map[spanID]spanID{}, followers: map[spanID]*follower{}, held: map[spanID][]byte{}}
}

func (l *liveLogs) addSpans(parents map[spanID]spanID) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	maps.Copy(l.parents, parents)
	for span := range l.held {
		l.deliver(span)
	}
}

func (l *liveLogs) addOutput(span spanID, data []byte) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.held[span] = append(l.held[span], data...)
	l.heldBytes += len(data)
	if l.deliver(span); l.heldBytes > heldLimit {
		clear(l.held)
		l.heldBytes = 0
	}
}

// deliver passes on what is held for a span, if its command is known by now.
func (l *liveLogs) deliver(span spanID) {
	for above, depth := span, 0; above != "" && depth < depthLimit; above, depth = l.parents[above], depth+1 {
		if f := l.followers[above]; f != nil {
			f.stream(l.held[span])
			l.heldBytes -= len(l.held[span])
			delete(l.held, span)
			return
		}
	}
}

// follow streams to log what is printed below the span of ctx, until stop.
// The follower stays known after that, so that its late records are dropped.
func (l *liveLogs) follow(ctx context.Context, log io.Writer) (f *follower, stop func()) {
	f = &follower{log: log}
	span := trace.SpanContextFromContext(ctx).SpanID()
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.followers[spanID(span[:])] = f
	return f, func() {
		f.mutex.Lock()
		defer f.mutex.Unlock()
		f.ended, f.log, f.written = true, nil, nil
	}
}

// A follower writes one command's log.
type follower struct {
	mutex   sync.Mutex
	log     io.Writer
	written []byte
	ended   bool
	err     error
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
