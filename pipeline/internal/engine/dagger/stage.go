package dagger

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"gdrstack/pipeline/internal/base/disk"
)

// The engine keeps the inputs that were used last, within all these limits.
const (
	keptAge   = 14 * 24 * time.Hour
	keptBytes = 20 << 30
	keptCount = 2000
)

const recordFormat = 1

// A stage offers each input at a path that is named by its content. The engine keeps a mirror
// of the paths that it has read, and skips a file whose size and time it knows. So an input
// lies here only during its upload, and a record of its times is all that stays.
type stage struct{ content, records string }

// A record describes an input as the engine has it. The time of the record's own file is its last use.
type record struct {
	Format int   `json:"format"`
	Bytes  int64 `json:"bytes"`
	// Times are those of the regular files, in the order of their names.
	Times []int64 `json:"times"`
}

func openStage(dir string) (stage, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return stage{}, err
	}
	s := stage{content: filepath.Join(dir, "content"), records: filepath.Join(dir, "records")}
	// Inputs can hold set-uid programs.
	return s, errors.Join(os.MkdirAll(s.content, 0o700), os.MkdirAll(s.records, 0o700))
}

// offer has write make a file or a directory, and calls upload while that lies at its stable path.
func (s stage) offer(ctx context.Context, write, upload func(path string) error) error {
	const name = "input"
	all, err := os.Open(s.records)
	if err != nil {
		return err
	}
	defer all.Close()
	if err := disk.Lock(ctx, all, syscall.LOCK_SH, 0, nil); err != nil {
		return err
	}
	draft, err := os.MkdirTemp(s.content, "new")
	if err != nil {
		return err
	}
	defer os.RemoveAll(draft)
	if err := write(filepath.Join(draft, name)); err != nil {
		return err
	}
	digest, files, current, err := describe(draft)
	if err != nil {
		return err
	}

	// The record's lock keeps other uploads of the same content off its path.
	stored, err := os.OpenFile(filepath.Join(s.records, digest), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer stored.Close()
	if err := disk.Lock(ctx, stored, syscall.LOCK_EX, 0, nil); err != nil {
		return err
	}
	if first, ok := readRecord(stored.Name()); ok && len(first.Times) == len(files) {
		current = first
	}
	for i, file := range files {
		if err := os.Chtimes(file, time.Time{}, time.Unix(0, current.Times[i])); err != nil {
			return err
		}
	}
	if err := errors.Join(stored.Truncate(0), json.NewEncoder(stored).Encode(current)); err != nil {
		return err
	}
	place := filepath.Join(s.content, digest)
	if err := errors.Join(os.RemoveAll(place), os.Rename(draft, place)); err != nil {
		return err
	}
	defer os.RemoveAll(place)
	return upload(filepath.Join(place, name))
}

// describe returns a digest of all in dir but its times, its regular files, and their record.
func describe(dir string) (digest string, files []string, r record, err error) {
	r.Format = recordFormat
	hash := sha256.New()
	err = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		link, _ := os.Readlink(path)
		_, _ = fmt.Fprintf(hash, "%q %v %q\n", path[len(dir):], info.Mode(), link)
		if !info.Mode().IsRegular() {
			return nil
		}
		files, r.Times, r.Bytes = append(files, path), append(r.Times, info.ModTime().UnixNano()), r.Bytes+info.Size()
		_, _ = fmt.Fprintln(hash, info.Size())
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		_, err = io.Copy(hash, file)
		return err
	})
	return fmt.Sprintf("%x", hash.Sum(nil)), files, r, err
}

// readRecord is false for one that is new, damaged or of another format. That costs only an upload.
func readRecord(path string) (r record, ok bool) {
	data, err := os.ReadFile(path)
	ok = err == nil && json.Unmarshal(data, &r) == nil && r.Format == recordFormat
	return r, ok
}

// expire forgets the inputs that are past the limits, and removes what killed runs have left. It then
// calls drop with the directory of all inputs, which is empty, and the names to keep in it.
// It fails while an upload is under way.
func (s stage) expire(now time.Time, drop func(emptyDir string, kept []string) error) error {
	all, err := os.Open(s.records)
	if err != nil {
		return err
	}
	defer all.Close()
	if err := syscall.Flock(int(all.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		return err
	}
	entries, err := all.Readdir(0)
	if err != nil {
		return err
	}
	slices.SortFunc(entries, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	kept, total := []string{}, int64(0)
	for _, entry := range entries {
		path := filepath.Join(s.records, entry.Name())
		r, ok := readRecord(path)
		if ok && now.Sub(entry.ModTime()) < keptAge && total+r.Bytes <= keptBytes && len(kept) < keptCount {
			kept, total = append(kept, entry.Name()), total+r.Bytes
		} else if err := os.Remove(path); err != nil {
			return err
		}
	}
	if err := errors.Join(os.RemoveAll(s.content), os.Mkdir(s.content, 0o700)); err != nil {
		return err
	}
	return drop(s.content, kept)
}
