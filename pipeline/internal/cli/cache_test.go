package cli

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gdrstack/pipeline/internal/cache"
	"gdrstack/pipeline/internal/cache/transfer"
	"gdrstack/pipeline/internal/testkit/testenv"
)

func TestCachePruneKeepsToItsLimits(t *testing.T) {
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	source, err := cache.Open(t.TempDir())
	testenv.Must(t, err)
	defer source.Close()
	_, err = source.PutBlob(strings.NewReader(strings.Repeat("x", 2048)))
	testenv.Must(t, err)
	bundle, dir := filepath.Join(t.TempDir(), "inputs.tar"), filepath.Join(t.TempDir(), "cache")
	_, err = transfer.Export(t.Context(), source, source.Used(), bundle, nil)
	testenv.Must(t, err)

	run := func(line string) printed {
		return runLine(t, append([]string{"--cache", dir, "cache"}, strings.Fields(line)...)...)
	}
	run("").expect(t, 0, "holds no cache")
	if _, err := os.Stat(dir); err == nil {
		t.Error("looking at the cache made one")
	}
	runLine(t, "--cache", dir, "cache", "import", bundle).expect(t, 0, "imported files: 1")
	run("prune --older-than 1h").expect(t, 0, "removed 0 B")
	run("prune --older-than 1w1h30min --max-size 1G").expect(t, 0, "removed 0 B")
	run("prune --older-than 1d --all").expect(t, 2, "takes no other limit")
	run("prune --older-than 0 --dry-run").expect(t, 0, "would remove 2 KiB")
	run("prune --all --dry-run").expect(t, 0, "would remove 2 KiB")

	var shown struct {
		Bytes int64
		Kinds map[string]cache.Amount
	}
	testenv.Must(t, json.Unmarshal([]byte(run("--json").expect(t, 0, dir).stdout), &shown))
	if shown.Bytes != 2048 || shown.Kinds["files"].Count != 1 {
		t.Errorf("got %+v", shown)
	}
	run("prune --max-size 1K").expect(t, 0, "leaving 0 B")
}
