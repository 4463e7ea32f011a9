package boot

import (
	"context"
	"errors"
	"io"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"gdrstack/pipeline/internal/testkit/testenv"
)

func startShell(t *testing.T, ctx context.Context, script string) *process {
	t.Helper()
	p, err := startProcess(ctx, exec.Command("sh", "-c", script), io.Discard)
	testenv.Must(t, err)
	t.Cleanup(p.kill)
	return p
}

func TestAGuestThatHangsOrDiesShowsItsLastLines(t *testing.T) {
	for script, want := range map[string]string{
		"seq 100; echo last words; exec sleep 600": "the guest did not finish within 1ms",
		"seq 100; echo last words":                 "the guest crashed or shut down",
		"seq 100; echo last words; exit 3":         "QEMU ended with exit status 3",
	} {
		p := startShell(t, t.Context(), script)
		testenv.Must(t, p.await("last words", Timeout))
		limit := Timeout
		if strings.Contains(script, "sleep") {
			limit = time.Millisecond
		}
		failure := new(Failure)
		if err := p.await("never", limit); !errors.As(err, &failure) || failure.Why != want || failure.Lines[len(failure.Lines)-1] != "last words" {
			t.Errorf("%s: got %v; want %q", script, err, want)
		}
	}
}

func TestAnInterruptEndsTheGuestAndIsNoFailedCheck(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	p := startShell(t, ctx, "exec sleep 600")
	interrupt()
	if err := p.await("never", Timeout); !errors.Is(err, context.Canceled) || p.command.ProcessState == nil {
		t.Errorf("got %v, and the process is %v", err, p.command.ProcessState)
	}
}

func TestAGuestSaysWhyItIsNotPrepared(t *testing.T) {
	dir := t.TempDir()
	kernel := strings.TrimSpace(testenv.Run(t, "uname", "-r"))
	// With no helper, the script loads nothing.
	for name, content := range (Setup{Helpers: map[string]Helpers{kernel: NoHelpers("it's got no $headers")}}).files() {
		testenv.WriteFile(t, filepath.Join(dir, name), string(content))
	}
	if got := readPrepared(testenv.Run(t, "sh", filepath.Join(dir, "prepare"))); got.NoDevice != "it's got no $headers" || got.NotEnforced == "" {
		t.Errorf("got %+v", got)
	}
}
