package provision

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"gdrstack/pipeline/internal/base/archive"
	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/base/digest"
	"gdrstack/pipeline/internal/pkgfmt/sign"
)

// sourceDir gives every job of a run the same copy of a user's directory.
func (s *Session) sourceDir(ctx context.Context, dir string, at diag.Pos) (Source, error) {
	return s.sourceDirs.Do(dir, func() (source Source, err error) {
		source.Dir, source.Digest, err = s.copySourceDir(ctx, dir, at)
		return source, err
	})
}

// copySourceDir copies a user's directory into the cache, so that an edit
// during the build cannot get under the digest that was taken before it.
func (s *Session) copySourceDir(ctx context.Context, dir string, at diag.Pos) (copied, sum string, err error) {
	private := []string{s.Project.Stack.Pos.File}
	if boot := s.Project.Stack.Modules.SecureBoot; boot != nil {
		private = append(private, s.Project.Path(boot.Key.Value))
	}
	for _, file := range private {
		if holds(dir, file) {
			return "", "", refuseToPublish(at, file)
		}
	}
	if sum, err = archive.DigestDir(dir); err != nil {
		return "", "", err
	}
	copied, err = s.Cache.MakeTree(ctx, digest.Of("source directory", sum), func(to string) error {
		if err := archive.CopyDir(dir, to); err != nil {
			return err
		}
		if key, err := findSigningKey(to); err != nil {
			return err
		} else if key != "" {
			return refuseToPublish(at, filepath.Join(dir, key))
		}
		again, err := archive.DigestDir(to)
		if err == nil && again != sum {
			err = fmt.Errorf("%s changed while it was read; run the command again", dir)
		}
		return err
	})
	return copied, sum, err
}

func refuseToPublish(at diag.Pos, file string) error {
	return diag.At(at, "this source directory holds %s, and all of it is compiled and published", file).WithFix("give the source a directory of its own")
}

func holds(dir, file string) bool {
	outer, err := os.Stat(dir)
	if err != nil {
		return false
	}
	if file, err = filepath.Abs(file); err != nil {
		return false
	}
	for parent := filepath.Dir(file); parent != file; file, parent = parent, filepath.Dir(parent) {
		if info, err := os.Stat(parent); err == nil && os.SameFile(info, outer) {
			return true
		}
	}
	return false
}

// findSigningKey returns the first file that is an armored private key, from dir.
func findSigningKey(dir string) (found string, err error) {
	const firstLine = 64 // further on, the words may be a program's own
	err = filepath.WalkDir(dir, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		file, err := os.Open(name)
		if err != nil {
			return err
		}
		defer file.Close()
		start, err := io.ReadAll(io.LimitReader(file, firstLine))
		if sign.LooksPrivate(start) {
			found = name[len(dir):]
			return fs.SkipAll
		}
		return err
	})
	return found, err
}
