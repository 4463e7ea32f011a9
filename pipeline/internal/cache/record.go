package cache

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"gdrstack/pipeline/internal/base/diag"
)

func recordID(kind, key string) (entryID, error) {
	if !kindPattern.MatchString(kind) || !keyPattern.MatchString(key) {
		return entryID{}, fmt.Errorf("kind %q and key %q do not name a cache record", kind, key)
	}
	return entryID{recordsDir, kind, key}, nil
}

// Get reads a record into a pointer. One that is no longer JSON counts as absent.
// A record can outlive the blobs and trees that it names.
func (s *Store) Get(kind, key string, into any) (found bool, err error) {
	id, err := recordID(kind, key)
	if err != nil {
		return false, err
	}
	if err := s.use(id); errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	text, err := os.ReadFile(s.entryPath(id))
	if err != nil {
		return false, err
	}
	if !json.Valid(text) {
		return false, s.discard(id)
	}
	if err := json.Unmarshal(text, into); err != nil {
		return false, diag.WithFix(fmt.Errorf("%s: %w", s.entryPath(id), err), "remove that file")
	}
	return true, nil
}

// Put stores a value as JSON, replacing the record that was there.
func (s *Store) Put(kind, key string, value any) error {
	id, err := recordID(kind, key)
	if err != nil {
		return err
	}
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return s.add(id, func(path string) error {
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return err
		}
		return s.writeFile(path, text)
	})
}

// Delete removes a record, if it is there.
func (s *Store) Delete(kind, key string) error {
	id, err := recordID(kind, key)
	if err != nil {
		return err
	}
	return s.discard(id)
}
