// Package secret finds what must not be published: private keys and version-control data.
package secret

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"gdrstack/pipeline/internal/base/archive"
)

// Found is the error of a search that found something.
type Found struct {
	// Where is the file's name, followed by those of the archive members that lead to it.
	Where string
	What  string
}

func (f *Found) Error() string { return f.Where + " holds " + f.What }

// A Scope says what a search is for.
type Scope struct {
	all, history bool
	moduli       [][]byte
}

// Any is every private key and all version-control data. It suits a site's own sources.
var Any = Scope{all: true, history: true}

// Only is the private halves of some RSA keys, each given by its modulus. It
// suits upstream's archives, which may hold keys for their tests.
func Only(moduli ...[]byte) Scope { return Scope{moduli: moduli} }

// AndHistory adds version-control data.
func (s Scope) AndHistory() Scope {
	s.history = true
	return s
}

// String tells scopes apart.
func (s Scope) String() string { return fmt.Sprintf("%v %v %x", s.all, s.history, s.moduli) }

const (
	// headSize holds a whole binary key.
	headSize = 16 << 10
	// deepest bounds archives inside archives, since one can hold itself.
	deepest = 8
)

// Search reads a file to its end, and looks inside tar and zip archives and
// compressed files too. The error is a *Found, or else that of the reader.
func Search(content io.Reader, name string, scope Scope) error {
	in := &watchedReader{in: content}
	if found := scope.search(in, name, 0); found != nil {
		return found
	}
	_, _ = io.Copy(io.Discard, in) // in keeps the error
	return in.err
}

// SearchFile is Search for a file on this machine.
func SearchFile(file, name string, scope Scope) error {
	content, err := os.Open(file)
	if err != nil {
		return err
	}
	defer content.Close()
	return Search(content, name, scope)
}

// A watchedReader tells a failure to read from a damaged archive, which is
// searched as far as it goes: sources hold broken ones for their tests.
type watchedReader struct {
	in  io.Reader
	err error
}

func (r *watchedReader) Read(data []byte) (int, error) {
	n, err := r.in.Read(data)
	if err != nil && !errors.Is(err, io.EOF) {
		r.err = err
	}
	return n, err
}

func (s Scope) search(content io.Reader, where string, depth int) error {
	in := bufio.NewReaderSize(content, headSize)
	head, _ := in.Peek(headSize)
	switch {
	case s.history && isHistory(where, head):
		return &Found{where, versionControl}
	case isBinaryKey(head) && s.covers(head):
		return s.key(where)
	}
	// The bytes are also searched as they are, for what lies between an archive's members or after its end.
	text := &armorSearch{covers: s.covers}
	raw := bufio.NewReader(io.TeeReader(in, text))
	if depth < deepest {
		if err := s.searchInside(raw, where, depth+1); err != nil {
			return err
		}
	}
	_, _ = io.Copy(io.Discard, raw)
	if text.finish() {
		return s.key(where)
	}
	return nil
}

func (s Scope) searchInside(in *bufio.Reader, where string, depth int) error {
	head, _ := in.Peek(512)
	switch {
	case archive.IsTar(head):
		return s.searchTar(in, where, depth)
	case bytes.HasPrefix(head, []byte("PK\x03\x04")):
		return s.searchZip(in, where, depth)
	case archive.IsCompressed(head):
		if plain, err := archive.Decompress(in); err == nil {
			defer plain.Close()
			return s.search(plain, where, depth)
		}
	}
	return nil
}

func (s Scope) searchTar(in io.Reader, where string, depth int) error {
	members := tar.NewReader(in)
	for header, err := members.Next(); err == nil; header, err = members.Next() {
		if err := s.searchMember(members, where, header.Name, depth); err != nil {
			return err
		}
	}
	return nil
}

// searchZip needs a file, since a zip's index is at its end.
func (s Scope) searchZip(in io.Reader, where string, depth int) error {
	file, err := os.CreateTemp("", "gdrstack-zip-")
	if err != nil {
		return err
	}
	defer file.Close()
	if err := os.Remove(file.Name()); err != nil {
		return err
	}
	size, err := io.Copy(file, in)
	if unwritten := new(fs.PathError); errors.As(err, &unwritten) {
		return err
	}
	var members []*zip.File
	if index, _ := zip.NewReader(file, size); index != nil {
		members = index.File
	}
	for _, member := range members {
		if content, err := member.Open(); err == nil {
			err = s.searchMember(content, where, member.Name, depth)
			if content.Close(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s Scope) searchMember(content io.Reader, where, name string, depth int) error {
	where += ": " + name
	// A lone file named .git only points at a submodule's data.
	if s.history && (slices.ContainsFunc(strings.Split(path.Dir(name), "/"), IsVersionControl) || path.Base(name) == gitLogins) {
		return &Found{where, versionControl}
	}
	return s.search(content, where, depth)
}

// covers reports whether the search is for a key, given its bytes. The modulus
// is in the clear even in an OpenPGP key that has a passphrase.
func (s Scope) covers(key []byte) bool {
	return s.all || slices.ContainsFunc(s.moduli, func(modulus []byte) bool { return bytes.Contains(key, modulus) })
}

func (s Scope) key(where string) error {
	if s.all {
		return &Found{where, "a private key"}
	}
	return &Found{where, "one of this site's private keys"}
}
