package cache

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/iotest"
	"time"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/base/digest"
	"gdrstack/pipeline/internal/testkit/testenv"
)

func open(t *testing.T, dir string) *Store {
	t.Helper()
	s, err := Open(dir)
	testenv.Must(t, err)
	t.Cleanup(func() { s.Close() })
	return s
}

func put(t *testing.T, s *Store, content string) string {
	t.Helper()
	sum, err := s.PutBlob(strings.NewReader(content))
	testenv.Must(t, err)
	return sum
}

func fillWith(content string) func(string) error {
	return func(dir string) error { return os.WriteFile(filepath.Join(dir, "file"), []byte(content), 0o644) }
}

func TestBlobIsNamedAsSha256sumNamesIt(t *testing.T) {
	testenv.Need(t, "sha256sum")
	s, file := open(t, t.TempDir()), filepath.Join(t.TempDir(), "file")
	testenv.WriteFile(t, file, "source")
	want := testenv.Run(t, "sha256sum", file)[:64]
	moved, err := s.MoveBlob(file)
	testenv.Must(t, err)
	if moved != want || put(t, s, "source") != want || !s.HasBlob(want) {
		t.Errorf("got %s, want %s", moved, want)
	}
	if _, err := os.Stat(file); err == nil {
		t.Error("the moved file is still there")
	}
}

func TestChangedByteIsCaughtAndRemoved(t *testing.T) {
	first := open(t, t.TempDir())
	sum := put(t, first, "source")
	path, err := first.Blob(sum)
	testenv.Must(t, err)
	testenv.WriteFile(t, path, "sourcf")

	second := open(t, first.Dir())
	if _, err := second.Blob(sum); !errors.Is(err, ErrCorrupt) {
		t.Fatalf("got %v", err)
	}
	if _, err := second.Blob(sum); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("after removal: %v", err)
	}
	if used := second.Used(); len(used.Blobs) != 0 {
		t.Errorf("the removed blob counts as used: %v", used)
	}
}

func TestFailedWritesLeaveNothing(t *testing.T) {
	s, broken := open(t, t.TempDir()), errors.New("broken")
	_, blobErr := s.PutBlob(io.MultiReader(strings.NewReader("half"), iotest.ErrReader(broken)))
	_, treeErr := s.MakeTree(t.Context(), digest.Of("1"), func(dir string) error { return errors.Join(fillWith("half")(dir), broken) })
	if !errors.Is(blobErr, broken) || !errors.Is(treeErr, broken) {
		t.Errorf("got %v and %v", blobErr, treeErr)
	}
	if bytes := measure(s.path()); bytes != 0 {
		t.Errorf("%d bytes are left", bytes)
	}
}

func TestRecords(t *testing.T) {
	s, key := open(t, t.TempDir()), digest.Of("a")
	var got []string
	if found, err := s.Get("job", key, &got); found || err != nil {
		t.Fatalf("before Put: %v, %v", found, err)
	}
	testenv.Must(t, s.Put("job", key, []string{"old"}))
	testenv.Must(t, s.Put("job", key, []string{"new"}))
	if found, err := s.Get("job", key, &got); !found || err != nil || got[0] != "new" {
		t.Fatalf("got %v, %v, %v", got, found, err)
	}
	testenv.WriteFile(t, s.path(recordsDir, "job", key), `["ne`)
	if found, err := s.Get("job", key, &got); found || err != nil {
		t.Errorf("a damaged record: %v, %v", found, err)
	}
}

func TestNamesCannotBePaths(t *testing.T) {
	s := open(t, t.TempDir())
	for _, name := range []string{"", ".", "..", "../blobs", "a/b"} {
		_, found := s.Tree(name)
		_, treeErr := s.MakeTree(t.Context(), name, fillWith(""))
		_, blobErr := s.Blob(name)
		if found || s.HasBlob(name) || treeErr == nil || blobErr == nil || s.Put(name, "ab", 1) == nil || s.Put("job", name, 1) == nil {
			t.Errorf("%q was accepted", name)
		}
	}
}

func TestOneMakerPerTree(t *testing.T) {
	dir := t.TempDir()
	var makers atomic.Int32
	var group sync.WaitGroup
	for range 4 {
		s := open(t, dir)
		for range 4 {
			group.Go(func() {
				tree, err := s.MakeTree(t.Context(), digest.Of("1"), func(dir string) error {
					makers.Add(1)
					return fillWith("built")(dir)
				})
				if text, _ := os.ReadFile(filepath.Join(tree, "file")); err != nil || string(text) != "built" {
					t.Errorf("got %q, %v", text, err)
				}
			})
		}
	}
	group.Wait()
	if makers.Load() != 1 {
		t.Errorf("%d makers", makers.Load())
	}
}

func TestKilledMakerLeavesNothing(t *testing.T) {
	const variable = "GDRSTACK_TEST_MAKER"
	if dir := os.Getenv(variable); dir != "" {
		_, _ = open(t, dir).MakeTree(t.Context(), digest.Of("1"), func(dir string) error {
			testenv.Must(t, fillWith("half")(dir))
			fmt.Println(dir)
			_, err := io.ReadAll(os.Stdin)
			return err
		})
		return
	}
	dir := t.TempDir()
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), variable+"="+dir)
	_, err := child.StdinPipe()
	testenv.Must(t, err)
	stdout, err := child.StdoutPipe()
	testenv.Must(t, errors.Join(err, child.Start()))
	line, err := bufio.NewReader(stdout).ReadString('\n')
	testenv.Must(t, err)
	partial := strings.TrimSpace(line)

	open(t, dir)
	if _, err := os.Stat(partial); err != nil {
		t.Fatalf("a live process lost its files: %v", err)
	}
	testenv.Must(t, child.Process.Kill())
	_ = child.Wait()

	s := open(t, dir)
	if _, err := os.Stat(partial); err == nil {
		t.Error("the dead process's files are still there")
	}
	tree, err := s.MakeTree(t.Context(), digest.Of("1"), fillWith("whole"))
	if text, _ := os.ReadFile(filepath.Join(tree, "file")); err != nil || string(text) != "whole" {
		t.Errorf("got %q, %v", text, err)
	}
}

func TestUsedListsOnlyThisProcess(t *testing.T) {
	first := open(t, t.TempDir())
	read := put(t, first, "read")
	put(t, first, "not read")
	second := open(t, first.Dir())
	second.HasBlob(read)
	second.Tree(digest.Of("absent"))
	testenv.Must(t, second.Put("job", digest.Of("2"), 2))
	_, err := second.MakeTree(t.Context(), digest.Of("3"), fillWith(""))
	testenv.Must(t, err)
	want := Selection{Blobs: []string{read}, Records: []RecordID{{"job", digest.Of("2")}}, Trees: []string{digest.Of("3")}}
	if got := second.Used(); !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestOtherFormatsAreRefused(t *testing.T) {
	for content, want := range map[string]string{"2\n": "upgrade gdrstack", "notes": "another directory"} {
		dir := t.TempDir()
		testenv.WriteFile(t, filepath.Join(dir, formatFile), content)
		if _, err := Open(dir); !diag.IsInput(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v", content, err)
		}
	}
}

func TestEveryWaitEndsWithItsContext(t *testing.T) {
	key := digest.Of("1")
	for _, test := range []struct {
		name, lock string
		wait       func(ctx context.Context, s *Store) error
	}{
		{"make a tree", treeLockPrefix + key, func(ctx context.Context, s *Store) error {
			_, err := s.MakeTree(ctx, key, fillWith("built"))
			return err
		}},
		{"open", sessionsLock, func(ctx context.Context, s *Store) error {
			_, err := OpenContext(ctx, s.Dir())
			return err
		}},
		{"add a record", pruneLock, func(_ context.Context, s *Store) error { return s.Put("job", key, 1) }},
		{"prune", pruneLock, func(_ context.Context, s *Store) error {
			_, err := s.Prune(PruneOptions{All: true})
			return err
		}},
	} {
		t.Run(test.name, func(t *testing.T) {
			ctx, cancel := context.WithCancel(t.Context())
			s, err := OpenContext(ctx, t.TempDir())
			testenv.Must(t, err)
			defer s.Close()
			held, err := s.namedLock(ctx, test.lock, syscall.LOCK_EX)
			testenv.Must(t, err)
			defer held.Close()
			time.AfterFunc(50*time.Millisecond, cancel)
			if err := test.wait(ctx, s); !errors.Is(err, context.Canceled) {
				t.Errorf("got %v", err)
			}
			// With the lock free there is nothing to wait for, so work can still be saved.
			testenv.Must(t, held.Close())
			testenv.Must(t, s.Put("job", key, 2))
		})
	}
}
