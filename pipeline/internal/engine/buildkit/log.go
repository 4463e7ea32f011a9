package buildkit

import (
	"bytes"
	"io"
	"sync"

	"github.com/moby/buildkit/client"
)

// A logSink copies what commands print to a step's log, which may be nil.
type logSink struct {
	// marker is an entry that no command printed. Its arrival is sent to reached.
	marker  []byte
	reached chan struct{}

	mu   sync.Mutex
	log  io.Writer
	used bool
	err  error
}

func (s *logSink) drain(statuses <-chan *client.SolveStatus) {
	for status := range statuses {
		for _, entry := range status.Logs {
			if s.marker != nil && bytes.Equal(entry.Data, s.marker) {
				s.reached <- struct{}{}
				continue
			}
			if bytes.Contains(entry.Data, []byte(clipMarker)) {
				entry.Data = append(entry.Data, clipAdvice...)
			}
			_, _ = s.Write(entry.Data)
		}
	}
}

// Write goes on after a failure, so that the solve can end.
func (s *logSink) Write(data []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.used = true; s.err == nil && s.log != nil {
		_, s.err = s.log.Write(data)
	}
	return len(data), nil
}

// Close does nothing: the log is the caller's.
func (s *logSink) Close() error { return nil }

func (s *logSink) wasUsed() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.used
}

// end lets go of the log, which a cancelled command may outlive, and returns the first failure to write it.
func (s *logSink) end() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.log = nil
	return s.err
}
