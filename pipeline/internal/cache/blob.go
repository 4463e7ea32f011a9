package cache

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"os"
	"syscall"
)

// ErrCorrupt is wrapped when a cached file no longer has its sha256.
var ErrCorrupt = errors.New("damaged in the cache")

func blobID(sum string) entryID { return entryID{dir: blobsDir, key: sum} }

// PutBlob stores all that r gives and returns its sha256. It stores nothing if r fails.
func (s *Store) PutBlob(r io.Reader) (sum string, err error) {
	file, err := os.CreateTemp(s.session.Name(), "blob-")
	if err != nil {
		return "", err
	}
	defer os.Remove(file.Name())
	hash := sha256.New()
	_, err = io.Copy(io.MultiWriter(file, hash), r)
	if err := errors.Join(err, file.Close()); err != nil {
		return "", err
	}
	sum = hex.EncodeToString(hash.Sum(nil))
	return sum, s.addBlob(file.Name(), sum)
}

// MoveBlob moves a file into the cache and returns its sha256.
func (s *Store) MoveBlob(path string) (sum string, err error) {
	info, err := os.Lstat(path)
	if err != nil {
		return "", err
	}
	if !info.Mode().IsRegular() {
		return "", fmt.Errorf("%s is not a regular file", path)
	}
	if sum, err = hashFile(path); err != nil {
		return "", err
	}
	if err := s.addBlob(path, sum); !errors.Is(err, syscall.EXDEV) {
		return sum, err
	}
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	if sum, err = s.PutBlob(file); err != nil {
		return "", err
	}
	return sum, os.Remove(path)
}

// addBlob renames a file into place. It needs no fsync, since Blob notices what a power cut has damaged.
func (s *Store) addBlob(path, sum string) error {
	if err := os.Chmod(path, 0o644); err != nil {
		return err
	}
	if err := s.add(blobID(sum), func(target string) error { return os.Rename(path, target) }); err != nil {
		return err
	}
	s.setVerified(sum)
	return nil
}

// HasBlob reports whether the file is there, without reading it. That counts as a use.
func (s *Store) HasBlob(sum string) bool {
	return IsSum(sum) && s.use(blobID(sum)) == nil
}

// Blob returns the path of a file, which the caller must not change. The first
// call for a sum reads the whole file to check it. A missing file gives
// fs.ErrNotExist; a damaged one is removed and gives ErrCorrupt.
func (s *Store) Blob(sum string) (path string, err error) {
	if !IsSum(sum) {
		return "", fmt.Errorf("%q is not a sha256: %w", sum, fs.ErrNotExist)
	}
	id := blobID(sum)
	if err := s.use(id); err != nil {
		return "", fmt.Errorf("the file with sha256 %s is not in the cache: %w", sum, err)
	}
	path = s.entryPath(id)
	if s.isVerified(sum) {
		return path, nil
	}
	actual, err := hashFile(path)
	if err != nil {
		return "", err
	}
	if actual != sum {
		err := fmt.Errorf("the file with sha256 %s was %w (it has %s) and is now removed", sum, ErrCorrupt, actual)
		return "", errors.Join(err, s.discard(id))
	}
	s.setVerified(sum)
	return path, nil
}

func (s *Store) isVerified(sum string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.verified[sum]
}

func (s *Store) setVerified(sum string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.verified[sum] = true
}

func hashFile(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	hash := sha256.New()
	if _, err := io.Copy(hash, file); err != nil {
		return "", err
	}
	return hex.EncodeToString(hash.Sum(nil)), nil
}

// A WrongSumError ends a CheckedReader whose content has another sha256.
type WrongSumError struct{ Actual string }

func (e *WrongSumError) Error() string { return "unexpected sha256 " + e.Actual }

// CheckedReader fails at the end of r unless its content has that sha256, so
// that PutBlob never takes the wrong file. An empty sum accepts anything.
func CheckedReader(r io.Reader, sum string) io.Reader {
	if sum == "" {
		return r
	}
	return &checkedReader{r, sha256.New(), sum}
}

// CheckSum reads the file at path through a CheckedReader, so that other content gives a WrongSumError.
func CheckSum(path, sum string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.Copy(io.Discard, CheckedReader(file, sum))
	return err
}

type checkedReader struct {
	in   io.Reader
	hash hash.Hash
	want string
}

func (r *checkedReader) Read(data []byte) (int, error) {
	n, err := r.in.Read(data)
	r.hash.Write(data[:n])
	if err == io.EOF {
		if actual := hex.EncodeToString(r.hash.Sum(nil)); actual != r.want {
			return n, &WrongSumError{actual}
		}
	}
	return n, err
}
