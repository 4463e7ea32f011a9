package cli

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"gdrstack/pipeline/internal/cache"
	"gdrstack/pipeline/internal/cache/transfer"
	"gdrstack/pipeline/internal/testkit/testenv"
)

func TestCacheCommands(t *testing.T) {
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	source, err := cache.Open(t.TempDir())
	testenv.Must(t, err)
	defer source.Close()
	_, err = source.PutBlob(strings.NewReader(strings.Repeat("x", 2048)))
	testenv.Must(t, err)
	bundle, dir := filepath.Join(t.TempDir(), "inputs.tar"), filepath.Join(t.TempDir(), "cache")
	_, err = transfer.Export(t.Context(), source, source.Used(), bundle, nil)
	testenv.Must(t, err)
	damaged := filepath.Join(t.TempDir(), "damaged.tar")
	testenv.WriteFile(t, damaged, "<html>")

	run := func(wantCode int, want string, args ...string) string {
		t.Helper()
		var stdout, stderr strings.Builder
		code := Run(t.Context(), append([]string{"--cache", dir, "cache"}, args...), &stdout, &stderr)
		if code != wantCode || !strings.Contains(stdout.String()+stderr.String(), want) {
			t.Errorf("cache %q: exit %d, want %d and %q in\n%s%s", args, code, wantCode, want, &stdout, &stderr)
		}
		return stdout.String()
	}
	run(0, "holds no cache")
	if _, err := os.Stat(dir); err == nil {
		t.Error("looking at the cache made one")
	}
	run(1, "damaged", "import", damaged)
	run(2, "no such file", "import", bundle+".tar")
	run(0, "imported files: 1", "import", bundle)
	run(2, "needs a limit", "prune")
	run(2, "unknown command", "purge")
	run(0, "removed 0 B", "prune", "--older-than", "1h")
	run(0, "removed 0 B", "prune", "--older-than", "1w1h30min", "--max-size", "1G")
	run(2, "such as 30d", "prune", "--older-than", "30")
	run(2, "takes no other limit", "prune", "--older-than", "1d", "--all")
	run(0, "would remove 2 KiB", "prune", "--older-than", "0", "--dry-run")
	run(0, "would remove 2 KiB", "prune", "--all", "--dry-run")

	var shown struct {
		Bytes int64
		Kinds map[string]cache.Amount
	}
	testenv.Must(t, json.Unmarshal([]byte(run(0, dir, "--json")), &shown))
	if shown.Bytes != 2048 || shown.Kinds["files"].Count != 1 {
		t.Errorf("got %+v", shown)
	}
	run(0, "leaving 0 B", "prune", "--max-size", "1K")
}

func TestAges(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"0": 0, "250ms": 250 * time.Millisecond, "6min": 6 * time.Minute, "1h30min": 90 * time.Minute, "168h": 7 * day,
		"1.5d": 36 * time.Hour, "2w": 14 * day, "1w2d3h": 219 * time.Hour, "99999999999999999999w": 1 << 62,
	} {
		var got, again age
		if err := got.Set(text); err != nil || time.Duration(got) != want {
			t.Errorf("%q: got %v, %v", text, time.Duration(got), err)
		}
		if err := again.Set(got.String()); err != nil || again != got {
			t.Errorf("%q is shown as %q: %v", text, got.String(), err)
		}
	}
	for _, text := range []string{"", "30", "-1d", "-1h", "d", "1d2", "6m", "6mo", "1y", "1 d", "1.2.3h"} {
		if new(age).Set(text) == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}
