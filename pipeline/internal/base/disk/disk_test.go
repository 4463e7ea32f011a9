package disk

import (
	"context"
	"errors"
	"os"
	"syscall"
	"testing"
	"time"

	"gdrstack/pipeline/internal/testkit/testenv"
)

func TestLockWaitsItsTurn(t *testing.T) {
	dir := t.TempDir()
	open := func() *os.File {
		file, err := os.Open(dir)
		testenv.Must(t, err)
		t.Cleanup(func() { file.Close() })
		return file
	}
	needless := func() { t.Error("told of a wait") }
	first, second, writer := open(), open(), open()
	testenv.Must(t, Lock(t.Context(), first, syscall.LOCK_SH, 0, needless))
	testenv.Must(t, Lock(t.Context(), second, syscall.LOCK_SH, 0, needless))

	ctx, cancel := context.WithTimeout(t.Context(), 3*lockRetry)
	defer cancel()
	if err := Lock(ctx, writer, syscall.LOCK_EX, time.Hour, needless); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("a writer beside readers: %v", err)
	}
	told := 0
	testenv.Must(t, Lock(t.Context(), writer, syscall.LOCK_EX, 0, func() {
		told++
		time.AfterFunc(3*lockRetry, func() { first.Close(); second.Close() })
	}))
	if told != 1 {
		t.Errorf("told of the wait %d times", told)
	}
}

func TestReplaceIsWholeOrNothing(t *testing.T) {
	dir := t.TempDir()
	path := dir + "/file"
	testenv.WriteFile(t, path, "old")
	for _, test := range []struct {
		failure error
		want    string
	}{{syscall.ENOSPC, "old"}, {nil, "new"}} {
		err := Replace(path, dir, func(file *os.File) error {
			_, err := file.WriteString("new")
			return errors.Join(err, test.failure)
		})
		content, _ := os.ReadFile(path)
		entries, _ := os.ReadDir(dir)
		if !errors.Is(err, test.failure) || string(content) != test.want || len(entries) != 1 {
			t.Errorf("got %v, %q and %v; want %v and %q alone", err, content, entries, test.failure, test.want)
		}
	}
	if info, err := os.Stat(path); err != nil || info.Mode() != 0o644 {
		t.Errorf("got %v, %v", info, err)
	}
}

func TestWriteFileSetsTheModeAndSparesALink(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0o077))
	dir := t.TempDir()
	for _, mode := range []os.FileMode{0o644, 0o600, 0o664} {
		testenv.Must(t, WriteFile(dir+"/file", []byte("text"), mode))
		if info, err := os.Stat(dir + "/file"); err != nil || info.Mode() != mode {
			t.Errorf("got %v, %v; want %v", info, err, mode)
		}
	}
	testenv.Must(t, os.Symlink("file", dir+"/link"))
	err := WriteFile(dir+"/link", []byte("other"), 0o644)
	if target, _ := os.Readlink(dir + "/link"); err == nil || target != "file" {
		t.Errorf("writing to a link gave %v, and it points to %q", err, target)
	}
}
