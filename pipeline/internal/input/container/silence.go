package container

import (
	"io"
	"sync"
	"time"
)

// longSilence is more than one file of device code takes to compile.
const longSilence = 5 * time.Minute

// A JobLog is a log that knows whose it is.
type JobLog interface {
	io.Writer
	Job() string
}

// A silenceWatch passes a step's output on, and says when there has been none for long.
// It ends nothing, since a slow step looks like one that hangs.
type silenceWatch struct {
	log   io.Writer
	after time.Duration

	mu      sync.Mutex
	timer   *time.Timer
	last    time.Time
	stopped bool
}

func watchSilence(log io.Writer, step string, after time.Duration, noticef func(string, ...any)) *silenceWatch {
	if named, ok := log.(JobLog); ok {
		step = named.Job() + ": " + step
	}
	w := &silenceWatch{log: log, after: after, last: time.Now()}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.timer = time.AfterFunc(after, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		if silent := time.Since(w.last); !w.stopped && silent >= after {
			noticef("warning: %s has printed nothing for %s; if it hangs, Ctrl-C keeps all that has finished", step, silent.Round(time.Second))
			w.timer.Reset(silent)
		}
	})
	return w
}

func (w *silenceWatch) Write(data []byte) (int, error) {
	w.mu.Lock()
	w.last = time.Now()
	w.timer.Reset(w.after)
	w.mu.Unlock()
	return w.log.Write(data)
}

func (w *silenceWatch) stop() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.stopped = true
	w.timer.Stop()
}
