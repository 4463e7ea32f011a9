package cache

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// shapePath names the file with a digest of a tree's names and sizes. It shows a file that
// was emptied, cut or deleted, and is cheap enough to check even in a build with nothing to do.
func (s *Store) shapePath(key string) string {
	return s.stampPath(entryID{dir: treesDir, key: key}) + ".shape"
}

func shapeOf(dir string) ([]byte, error) {
	hash := sha256.New()
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		var size int64
		if err == nil && entry.Type().IsRegular() {
			var info fs.FileInfo
			if info, err = entry.Info(); err == nil {
				size = info.Size()
			}
		}
		fmt.Fprintf(hash, "%q %d\n", path[len(dir):], size)
		return err
	})
	return hash.Sum(nil), err
}

// isWhole checks a tree at its first use. One with no digest, as the first release made them, is trusted.
func (s *Store) isWhole(id entryID) bool {
	name := s.shapePath(id.key)
	if s.isVerified(name) {
		return true
	}
	if want, _ := os.ReadFile(name); len(want) == sha256.Size {
		if found, err := shapeOf(s.entryPath(id)); err == nil && !bytes.Equal(found, want) {
			return false
		}
	}
	s.setVerified(name)
	return true
}
