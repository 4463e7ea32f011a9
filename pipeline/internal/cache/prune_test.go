package cache

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"gdrstack/pipeline/internal/base/digest"
	"gdrstack/pipeline/internal/testkit/testenv"
)

const day = 24 * time.Hour

// aged returns a cache with three blobs of 100 bytes, last used 30, 20 and 10 days ago.
func aged(t *testing.T) (s *Store, sums []string) {
	s = open(t, t.TempDir())
	for i, letter := range []string{"a", "b", "c"} {
		sum, when := put(t, s, strings.Repeat(letter, 100)), time.Now().Add(-time.Duration(30-10*i)*day)
		testenv.Must(t, os.Chtimes(s.stampPath(blobID(sum)), when, when))
		sums = append(sums, sum)
	}
	return s, sums
}

func prune(t *testing.T, s *Store, opt PruneOptions) Pruned {
	t.Helper()
	pruned, err := s.Prune(opt)
	testenv.Must(t, err)
	return pruned
}

func TestPruneLimits(t *testing.T) {
	for name, test := range map[string]struct {
		opt     PruneOptions
		removed int
	}{
		"no limit":  {PruneOptions{}, 0},
		"age":       {PruneOptions{UnusedSince: time.Now().Add(-25 * day)}, 1},
		"just fits": {PruneOptions{MaxBytes: 300}, 0},
		"one over":  {PruneOptions{MaxBytes: 299}, 1},
		"both":      {PruneOptions{UnusedSince: time.Now().Add(-25 * day), MaxBytes: 150}, 2},
		"all":       {PruneOptions{All: true}, 3},
	} {
		t.Run(name, func(t *testing.T) {
			s, sums := aged(t)
			dry := test.opt
			dry.DryRun = true
			foretold := prune(t, s, dry)
			pruned := prune(t, s, test.opt)
			usage, err := s.Usage()
			if err != nil || pruned != foretold || pruned.Left != usage || pruned.Removed.Blobs != (Amount{test.removed, int64(100 * test.removed)}) {
				t.Errorf("foretold %+v, did %+v, left %+v, %v", foretold, pruned, usage, err)
			}
			for i, sum := range sums {
				if s.HasBlob(sum) != (i >= test.removed) {
					t.Errorf("blob %d: the oldest must go first", i)
				}
			}
		})
	}
}

func TestPruneSparesWhatAnotherProcessUses(t *testing.T) {
	s, sums := aged(t)
	build := open(t, s.Dir())
	path, err := build.Blob(sums[0])
	testenv.Must(t, err)
	pruned := prune(t, s, PruneOptions{All: true})
	if _, err := os.Stat(path); err != nil || pruned.InUse.Blobs.Count != 1 || pruned.Removed.Blobs.Count != 2 {
		t.Fatalf("%+v, %v", pruned, err)
	}
	testenv.Must(t, build.Close())
	if pruned := prune(t, s, PruneOptions{All: true}); pruned.Left != (Usage{}) {
		t.Errorf("after the build: %+v", pruned)
	}
}

func TestPruneTakesTheEngineOnlyWhenFree(t *testing.T) {
	s := open(t, t.TempDir())
	state := filepath.Join(s.Dir(), engineDir, "buildkit-v1")
	testenv.WriteFile(t, filepath.Join(state, "runc-overlayfs", "cache.db"), "12345")
	held, err := lock(t.Context(), filepath.Join(state, "lock"), os.O_CREATE|os.O_RDWR, syscall.LOCK_EX)
	testenv.Must(t, err)
	if pruned := prune(t, s, PruneOptions{All: true}); pruned.InUse.Engine != (Amount{1, 5}) {
		t.Errorf("held: %+v", pruned)
	}
	held.Close()
	pruned := prune(t, s, PruneOptions{All: true})
	if _, err := os.Stat(state); err == nil || pruned.Removed.Engine != (Amount{1, 5}) {
		t.Errorf("free: %+v", pruned)
	}
}

func TestPruneLeavesTheUsersFiles(t *testing.T) {
	dir := t.TempDir()
	own := []string{"engine/main.c", "store/tmp/draft", "store/blobs/notes.txt"}
	for _, name := range own {
		testenv.WriteFile(t, filepath.Join(dir, name), "mine")
	}
	s := open(t, dir)
	_, err := s.MakeTree(t.Context(), digest.Of("1"), func(tree string) error { return os.Symlink(filepath.Join(dir, "engine"), filepath.Join(tree, "link")) })
	testenv.Must(t, err)
	if pruned := prune(t, s, PruneOptions{All: true}); pruned.Removed.Trees.Count != 1 {
		t.Errorf("%+v", pruned)
	}
	for _, name := range own {
		if _, err := os.Stat(filepath.Join(dir, name)); err != nil {
			t.Error(err)
		}
	}
}
