package build

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"gdrstack/pipeline/internal/input/settings"
	"gdrstack/pipeline/internal/plan/render"
	"gdrstack/pipeline/internal/testkit/testenv"
)

func TestALongLogIsNotHeldInMemory(t *testing.T) {
	newLog := func() *jobLog { return &jobLog{path: filepath.Join(t.TempDir(), "job.log"), phase: func(string) {}} }
	log, cached, result := newLog(), newLog(), t.TempDir()
	noise := bytes.Repeat([]byte("warning: this variable is never used, and the compiler says so\n"), 1<<10)
	for _, start := range []string{"==> configure\nconftest.c: error: an expected one\n", "==> make\nmain.c: error: the cause\n"} {
		fmt.Fprint(log, start)
		for range 512 {
			_, err := log.Write(noise)
			testenv.Must(t, err)
		}
	}
	if text := log.String(); len(text) > 2*excerptSize || render.Excerpt(text)[0] != "main.c: error: the cause" {
		t.Errorf("%d bytes were read, for the excerpt %q", len(text), render.Excerpt(text))
	}

	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	testenv.Must(t, log.saveTo(result))
	testenv.Must(t, cached.finish(nil, result, settings.Settings{}))
	runtime.ReadMemStats(&after)
	info, err := os.Stat(cached.path)
	testenv.Must(t, err)
	if used := after.TotalAlloc - before.TotalAlloc; info.Size() < log.size || used > uint64(log.size/8) {
		t.Errorf("a log of %d bytes came back with %d, and took %d bytes of memory", log.size, info.Size(), used)
	}
}
