package container

import (
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestALongSilenceIsReported(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		notices := make(chan string, 10)
		watch := watchSilence(io.Discard, "compile", longSilence, func(format string, args ...any) { notices <- fmt.Sprintf(format, args...) })
		for range 10 {
			time.Sleep(longSilence - time.Second)
			fmt.Fprintln(watch, "a line")
		}
		time.Sleep(3 * longSilence)
		watch.stop()
		time.Sleep(10 * longSilence)
		if len(notices) != 2 || !strings.Contains(<-notices, "compile has printed nothing for 5m0s") || !strings.Contains(<-notices, "10m0s") {
			t.Error("want one notice after five minutes of silence, and one after ten")
		}
	})
}
