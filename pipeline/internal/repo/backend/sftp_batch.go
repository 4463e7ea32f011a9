package backend

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"sync"
)

// renameTogether sends renames in order and in one write, without waiting for an answer between them. A kill or
// a cut connection then comes before all of them or after.
func (s *session) renameTogether(moves []move) error {
	s.input.hold()
	failures := make([]error, len(moves)+1)
	var renames sync.WaitGroup
	for i, m := range moves {
		queued, done := context.WithTimeout(context.Background(), stopTime)
		s.input.notify(m.from, done)
		renames.Go(func() {
			defer done()
			failures[i] = s.PosixRename(m.from, m.to)
		})
		<-queued.Done()
	}
	if failures[len(moves)] = s.input.release(); failures[len(moves)] != nil {
		s.stop() // No answer will come.
	}
	renames.Wait()
	return cmp.Or(failures...)
}

// A move is a rename between two paths on the server.
type move struct{ from, to string }

// A batchWriter can hold requests back, to pass them on in one write.
type batchWriter struct {
	io.WriteCloser

	mutex sync.Mutex
	held  *bytes.Buffer
	// arrived is called when a request that holds awaited is held back.
	awaited []byte
	arrived func()
}

func (w *batchWriter) Write(data []byte) (int, error) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.held == nil {
		return w.WriteCloser.Write(data)
	}
	if w.arrived != nil && bytes.Contains(data, w.awaited) {
		w.arrived()
	}
	return w.held.Write(data)
}

func (w *batchWriter) hold() {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.held = new(bytes.Buffer)
}

func (w *batchWriter) notify(awaited string, arrived func()) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.awaited, w.arrived = []byte(awaited), arrived
}

func (w *batchWriter) release() error {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	_, err := w.held.WriteTo(w.WriteCloser)
	w.held, w.arrived = nil, nil
	return err
}
