// Package pkgfile reads deb and rpm files, whoever made them, and signs rpms.
package pkgfile

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"regexp"
	"sync"

	"gdrstack/pipeline/internal/pkgfmt"
	"gdrstack/pipeline/internal/pkgfmt/rpmhead"
	"gdrstack/pipeline/internal/pkgfmt/sign"
)

// A Package is what a repository needs to know of a package file.
type Package struct {
	Format pkgfmt.Format
	Name   string
	// Version is [epoch:]version[-release].
	Version string
	// Arch is spelled as the format spells it.
	Arch   string
	Size   int64
	SHA256 string
	// Content is a digest of all but the signatures.
	Content string

	// Control holds a deb's fields, in order.
	Control Paragraph
	RPM     *RPM
}

// An InvalidError says that a file's content is at fault, not the reading of it.
type InvalidError struct{ cause error }

func (e *InvalidError) Error() string { return e.cause.Error() }

var readers = sync.Pool{New: func() any { return bufio.NewReaderSize(nil, 64<<10) }}

// Read reads a whole package once and checks that it is complete. An rpm's
// signatures are checked against trusted.
func Read(file io.Reader, trusted sign.Keyring) (*Package, error) {
	digest := sha256.New()
	source := &meter{reader: io.TeeReader(file, digest)}
	buffered := readers.Get().(*bufio.Reader)
	defer readers.Put(buffered)
	buffered.Reset(source)

	var pkg *Package
	magic, err := buffered.Peek(len(pkgfmt.DebMagic))
	switch {
	case string(magic) == pkgfmt.DebMagic:
		pkg, err = readDeb(buffered)
	case bytes.HasPrefix(magic, []byte(rpmhead.Magic)):
		pkg, err = readRPM(buffered, trusted)
	case err == nil || errors.Is(err, io.EOF):
		err = errors.New("neither a deb nor an rpm")
	}
	switch {
	case source.err != nil:
		return nil, source.err
	case errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
		return nil, &InvalidError{errCutShort}
	case err != nil:
		return nil, &InvalidError{err}
	}
	pkg.Size, pkg.SHA256 = source.count, hex.EncodeToString(digest.Sum(nil))
	if pkg.Format == pkgfmt.Deb {
		pkg.Content = pkg.SHA256
	}
	return pkg, nil
}

var errCutShort = errors.New("the package is cut short")

// meter counts bytes, and remembers a failure to read them.
type meter struct {
	reader io.Reader
	count  int64
	err    error
}

func (m *meter) Read(buffer []byte) (int, error) {
	n, err := m.reader.Read(buffer)
	m.count += int64(n)
	if err != nil && !errors.Is(err, io.EOF) {
		m.err = err
	}
	return n, err
}

// A Relation names a package or capability. Op is one of <, <=, =, >= and >, or empty.
type Relation struct {
	Name, Op, Version string
	// Early marks an rpm requirement of the install scripts.
	Early bool
}

// Needs lists what the package requires. Of a deb's alternatives it lists the first.
func (p *Package) Needs() []Relation {
	if p.RPM != nil {
		return p.RPM.Requires
	}
	return debRelations(p.Control.Get("Pre-Depends") + "," + p.Control.Get("Depends"))
}

// Names, versions and architectures end up in paths and URLs.
var (
	namePattern = regexp.MustCompile(`^\w[\w.+~^@-]{0,199}$`)
	archPattern = regexp.MustCompile(`^[a-z0-9][a-z0-9_-]{0,31}$`)
)

func checkField(field, value string, pattern *regexp.Regexp) error {
	if !pattern.MatchString(value) {
		return fmt.Errorf("%q is not a valid package %s", value, field)
	}
	return nil
}
