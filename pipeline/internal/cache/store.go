// Package cache is the cache on the host: files by their sha256, small JSON
// records and directory trees. Any number of processes may share one. Every entry
// is written to a temporary place and then renamed, so a killed process leaves none half-made.
package cache

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/base/disk"
)

// format is the version of the layout below.
const format = 1

const (
	formatFile = "format"
	engineDir  = "engine"
	// dataDir holds the directories after it. Only its owner may enter, since
	// a step's output can hold set-uid programs.
	dataDir    = "store"
	blobsDir   = "blobs"
	recordsDir = "records"
	treesDir   = "trees"
	usedDir    = "used"
	locksDir   = "locks"
	tempDir    = "tmp"
)

var (
	sumPattern  = regexp.MustCompile(`^[0-9a-f]{64}$`)
	keyPattern  = regexp.MustCompile(`^[0-9a-f]{1,128}$`)
	kindPattern = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$`)
)

// A Store is an open cache. It is safe for concurrent use.
type Store struct {
	// ctx ends the waits for locks in methods that take no context.
	ctx context.Context
	dir string
	// session is this process's directory under tmp, locked while it lives.
	session *os.File

	mu sync.Mutex
	// verified has the blobs, by sum, and the trees, by shapePath, that were found whole.
	verified map[string]bool
	used     map[entryID]bool
}

// DefaultDir returns where the cache is when the user names no place.
func DefaultDir() (string, error) {
	base, err := os.UserCacheDir()
	if err != nil {
		return "", diag.Usage("no place for the cache: %v", err).WithFix("name one with --cache DIR")
	}
	return filepath.Join(base, "gdrstack"), nil
}

// Open is OpenContext for a caller that nothing interrupts.
func Open(dir string) (*Store, error) { return OpenContext(context.Background(), dir) }

// OpenContext opens the cache in dir, making it if need be. Once ctx has ended,
// a method that would wait for another process fails; the others still work.
func OpenContext(ctx context.Context, dir string) (*Store, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	s := &Store{ctx: ctx, dir: dir, verified: map[string]bool{}, used: map[entryID]bool{}}
	if err := s.open(); err != nil {
		if diag.IsInput(err) {
			return nil, err
		}
		return nil, diag.WithFix(fmt.Errorf("cannot open the cache: %w", err), "name a directory that you can write with --cache DIR")
	}
	return s, nil
}

func (s *Store) open() error {
	marker := filepath.Join(s.dir, formatFile)
	text, err := os.ReadFile(marker)
	isNew := errors.Is(err, fs.ErrNotExist)
	if err != nil && !isNew {
		return err
	}
	if !isNew {
		if err := checkFormat(marker, string(text)); err != nil {
			return err
		}
	}
	if err := os.MkdirAll(s.dir, 0o755); err != nil {
		return err
	}
	for _, name := range []string{blobsDir, recordsDir, treesDir, usedDir, locksDir, tempDir} {
		if err := os.MkdirAll(s.path(name), 0o700); err != nil {
			return err
		}
	}
	if err := s.startSession(); err != nil {
		return err
	}
	if isNew {
		return s.writeFile(marker, fmt.Appendf(nil, "%d\n", format))
	}
	return nil
}

func checkFormat(marker, text string) error {
	found, err := strconv.Atoi(strings.TrimSpace(text))
	switch {
	case err != nil || found < 1:
		return diag.At(diag.Pos{File: marker}, "this is not the format file of a gdrstack cache").
			WithFix("name another directory with --cache DIR")
	case found > format:
		return diag.At(diag.Pos{File: marker}, "the cache has format %d, and this gdrstack reads up to %d", found, format).
			WithFix("upgrade gdrstack, or name another directory with --cache DIR")
	}
	return nil
}

// Exists reports whether dir holds a cache.
func Exists(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, formatFile))
	return !errors.Is(err, fs.ErrNotExist)
}

// Dir returns the cache's directory as an absolute path.
func (s *Store) Dir() string { return s.dir }

// IsSum reports whether text is a sha256 in lower-case hex.
func IsSum(text string) bool { return sumPattern.MatchString(text) }

func (s *Store) path(parts ...string) string {
	return filepath.Join(s.dir, dataDir, filepath.Join(parts...))
}

// writeFile replaces path in one step.
func (s *Store) writeFile(path string, data []byte) error {
	return disk.Replace(path, s.session.Name(), func(file *os.File) error {
		_, err := file.Write(data)
		return err
	})
}

// EngineDir returns where the embedded engine keeps its state.
func (s *Store) EngineDir() string { return filepath.Join(s.dir, engineDir) }
