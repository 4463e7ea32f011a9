package dagger

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"gdrstack/pipeline/internal/engine"
)

// secrets passes secrets to Dagger as private files, since setSecret takes
// neither binary data nor as much as a bundle of certificates.
type secrets struct {
	transport transport
	scratch   string

	mutex sync.Mutex
	files map[string]*secretFile
}

// A secretFile is shared by the running commands that have the same secret.
type secretFile struct {
	data  []byte
	users int
}

// add makes a secret readable until release. Dagger knows it by a key, which is also
// part of its cache keys. So the key depends on the target alone, unless a running
// command has other data under that key.
func (s *secrets) add(ctx context.Context, secret engine.Secret) (_ id, release func(), err error) {
	key := fmt.Sprintf("gdrstack-%x", sha256.Sum256([]byte(secret.Target)))
	s.mutex.Lock()
	if current := s.files[key]; current != nil && !bytes.Equal(current.data, secret.Data) {
		key += "-" + rand.Text()
	}
	path := filepath.Join(s.scratch, key)
	if s.files[key] == nil {
		s.files[key] = &secretFile{data: secret.Data}
		err = os.WriteFile(path, secret.Data, 0o600)
	}
	s.files[key].users++
	s.mutex.Unlock()

	release = func() {
		s.mutex.Lock()
		defer s.mutex.Unlock()
		if s.files[key].users--; s.files[key].users == 0 {
			delete(s.files, key)
			_ = os.Remove(path) // Close removes the directory, and reports.
		}
	}
	if err != nil {
		return "", release, err
	}
	handle, err := idOf(ctx, s.transport, from("secret", arg("uri", "file://"+path), arg("cacheKey", key)))
	return handle, release, err
}
