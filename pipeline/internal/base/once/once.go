// Package once does each piece of work one time, however many goroutines ask for it.
package once

import "sync"

// A Map remembers results by key. Its zero value is ready for use.
type Map[T any] struct{ calls sync.Map }

// Do returns the result of the first work that was given for key.
func (m *Map[T]) Do(key string, work func() (T, error)) (T, error) {
	call, _ := m.calls.LoadOrStore(key, sync.OnceValues(work))
	return call.(func() (T, error))()
}
