package dagger

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"gdrstack/pipeline/internal/testkit/testenv"
)

func TestStageKeepsWhatWasUsedLastWithinItsLimits(t *testing.T) {
	s, err := openStage(t.TempDir())
	testenv.Must(t, err)
	now := time.Now()
	add := func(name, text string, age time.Duration) {
		testenv.WriteFile(t, filepath.Join(s.records, name), text)
		testenv.Must(t, os.Chtimes(filepath.Join(s.records, name), time.Time{}, now.Add(-age)))
	}
	sized := func(bytes int64) string { return fmt.Sprintf(`{"format":1,"bytes":%d}`, bytes) }
	add("new", sized(keptBytes/2+1), time.Minute)
	add("over", sized(keptBytes/2), time.Hour)
	add("small", sized(1), 2*time.Hour)
	add("old", sized(1), keptAge+time.Hour)
	add("damaged", "{", 0)
	testenv.WriteFile(t, s.content+"/of-a-killed-run/input", "")

	var kept []string
	testenv.Must(t, s.expire(now, func(dir string, names []string) error {
		if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
			t.Errorf("the stage holds %v (%v)", left, err)
		}
		kept = names
		return nil
	}))
	if records, _ := os.ReadDir(s.records); !slices.Equal(kept, []string{"new", "small"}) || len(records) != 2 {
		t.Errorf("it keeps %q, and the records %v", kept, records)
	}
}

func TestStageSparesAnUploadUnderWay(t *testing.T) {
	s, err := openStage(t.TempDir())
	testenv.Must(t, err)
	write := func(path string) error { return os.WriteFile(path, []byte("input"), 0o644) }
	testenv.Must(t, s.offer(t.Context(), write, func(path string) error {
		if err := s.expire(time.Now(), func(string, []string) error { return nil }); !errors.Is(err, syscall.EWOULDBLOCK) {
			t.Errorf("expire gave %v", err)
		}
		_, err := os.Stat(path)
		return err
	}))
}
