package testenv

import (
	"runtime/metrics"
	"testing"
)

// Allocates fails the test if work asks for more than limit bytes in all, which also bounds what it holds at once.
// It counts the whole process, so nothing may run beside it.
func Allocates(t testing.TB, limit int, work func()) {
	t.Helper()
	allocated := func() uint64 {
		sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
		metrics.Read(sample)
		return sample[0].Value.Uint64()
	}
	before := allocated()
	work()
	if used := allocated() - before; used > uint64(limit) {
		t.Fatalf("it allocated %d KiB, and the limit is %d KiB", used>>10, limit>>10)
	}
}
