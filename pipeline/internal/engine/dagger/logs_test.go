package dagger

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"go.opentelemetry.io/otel/trace"
)

func TestOutputFindsItsCommandInAnyOrderOfSpans(t *testing.T) {
	for seed := range uint64(200) {
		random, logs := rand.New(rand.NewPCG(seed, 0)), newLiveLogs()
		var got, want [3]strings.Builder
		var events []func()
		for i := range got {
			own := trace.SpanID{byte(i + 1)}
			logs.follow(trace.ContextWithSpanContext(t.Context(), trace.SpanContext{}.WithSpanID(own)), &got[i])
			request, exec := spanID(fmt.Sprint("request", i)), spanID(fmt.Sprint("exec", i))
			events = append(events,
				func() { logs.addSpans(map[spanID]spanID{request: spanID(own[:])}) },
				func() { logs.addSpans(map[spanID]spanID{exec: request}) },
				func() { logs.addOutput("another program's", []byte("foreign")) })
			for range 4 {
				events = append(events, func() {
					line := fmt.Sprintln(i, want[i].Len())
					want[i].WriteString(line)
					logs.addOutput(exec, []byte(line))
				})
			}
		}
		for _, i := range random.Perm(len(events)) {
			events[i]()
		}
		for i := range got {
			if got[i].String() != want[i].String() {
				t.Fatalf("seed %d: command %d got %q, want %q", seed, i, &got[i], &want[i])
			}
		}
	}
}

func TestUnclaimedOutputIsBounded(t *testing.T) {
	logs := newLiveLogs()
	logs.addSpans(map[spanID]spanID{"a": "b", "b": "a"})
	for range 20 {
		logs.addOutput("a", make([]byte, heldLimit/8))
	}
	if held := len(logs.held["a"]); held > heldLimit {
		t.Errorf("%d bytes are held", held)
	}
}
