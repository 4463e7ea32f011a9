package pkgfmt

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"regexp"
	"strings"
	"sync"

	"gdrstack/pipeline/internal/pkgfmt/deb"
	"gdrstack/pipeline/internal/pkgfmt/model"
	"gdrstack/pipeline/internal/pkgfmt/rpm"
	"gdrstack/pipeline/internal/pkgfmt/sign"
)

// Info is what a repository needs to know of a package file, whoever made it.
type Info struct {
	Format Format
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
	Control deb.Paragraph
	RPM     *rpm.Info
	// Damage says why dpkg could not unpack a deb. Only Examine looks for it.
	Damage error
}

// Needs lists what the package requires. Of a deb's alternatives it lists the first.
func (p *Info) Needs() []Relation {
	if p.RPM != nil {
		return p.RPM.Requires
	}
	// A malformed relation names no package that could be looked for.
	needs, _ := deb.ParseRelations(p.Control.Get("Pre-Depends") + "," + p.Control.Get("Depends"))
	for i, need := range needs {
		name, _, _ := strings.Cut(need.Name, ":") // As in python3:any.
		needs[i] = Relation{Name: name, Op: need.Op, Version: need.Version}
	}
	return needs
}

// An InvalidError says that a file's content is at fault, not the reading of it.
type InvalidError struct{ cause error }

func (e *InvalidError) Error() string { return e.cause.Error() }

var readers = sync.Pool{New: func() any { return bufio.NewReaderSize(nil, 64<<10) }}

// Read reads a whole package once and checks that it is complete. An rpm's
// signatures are checked against trusted.
func Read(file io.Reader, trusted sign.Keyring) (*Info, error) {
	return readMetered(file, trusted, false)
}

// Examine is Read, and also unpacks a deb's payload in memory: unlike an rpm's, it has no digest.
func Examine(file io.Reader, trusted sign.Keyring) (*Info, error) {
	return readMetered(file, trusted, true)
}

func readMetered(file io.Reader, trusted sign.Keyring, examine bool) (*Info, error) {
	digest := sha256.New()
	source := &meter{reader: io.TeeReader(file, digest)}
	info, err := read(source, trusted, nil, examine)
	switch {
	case source.err != nil:
		return nil, source.err
	case errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
		return nil, &InvalidError{errors.New("the package is cut short")}
	case err != nil:
		return nil, &InvalidError{err}
	}
	info.Size, info.SHA256 = source.count, hex.EncodeToString(digest.Sum(nil))
	if info.Format == Deb {
		info.Content = info.SHA256
	}
	return info, nil
}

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

func read(file io.Reader, trusted sign.Keyring, visit model.Visitor, examine bool) (*Info, error) {
	in := readers.Get().(*bufio.Reader)
	defer readers.Put(in)
	in.Reset(file)
	switch magic, err := in.Peek(len(deb.Magic)); {
	case string(magic) == deb.Magic:
		return readDeb(in, visit, examine)
	case bytes.HasPrefix(magic, []byte(rpm.Magic)):
		return readRPM(in, trusted, visit)
	case err != nil && !errors.Is(err, io.EOF):
		return nil, err
	}
	return nil, errors.New("neither a deb nor an rpm")
}

// Names, versions and architectures end up in paths and URLs.
var (
	namePattern = regexp.MustCompile(`^\w[\w.+~^@-]{0,199}$`)
	archPattern = regexp.MustCompile(`^[a-z0-9][a-z0-9_-]{0,31}$`)
	debVersion  = regexp.MustCompile(`^([0-9]{1,9}:[0-9][A-Za-z0-9.+~:-]*|[0-9][A-Za-z0-9.+~-]*)$`)
	rpmVersion  = regexp.MustCompile(`^[\w.+~^]{1,200}$`)
)

func checkField(field, value string, pattern *regexp.Regexp) error {
	if !pattern.MatchString(value) {
		return fmt.Errorf("%q is not a valid package %s", value, field)
	}
	return nil
}

func readDeb(in *bufio.Reader, visit model.Visitor, examine bool) (*Info, error) {
	var control deb.Paragraph
	var damage, err error
	if examine {
		control, damage, err = deb.Examine(in)
	} else {
		control, err = deb.Read(in, visit)
	}
	if err != nil {
		return nil, err
	}
	info := &Info{Format: Deb, Control: control, Damage: damage,
		Name: control.Get("Package"), Version: control.Get("Version"), Arch: control.Get("Architecture")}
	return info, errors.Join(checkField("name", info.Name, namePattern), checkField("version", info.Version, debVersion),
		checkField("architecture", info.Arch, archPattern))
}

func readRPM(in io.Reader, trusted sign.Keyring, visit model.Visitor) (*Info, error) {
	header, err := rpm.Read(in, trusted, visit)
	if err != nil {
		return nil, err
	}
	info := &Info{Format: RPM, RPM: header,
		Name: header.Name, Version: header.Version + "-" + header.Release, Arch: header.Arch, Content: header.Content}
	if header.Epoch > 0 {
		info.Version = fmt.Sprintf("%d:%s", header.Epoch, info.Version)
	}
	return info, errors.Join(checkField("name", info.Name, namePattern), checkField("version", header.Version, rpmVersion),
		checkField("release", header.Release, rpmVersion), checkField("architecture", info.Arch, archPattern))
}

// ReadBack calls visit for each path in the payload of a deb or an rpm that
// Write made. A Config file appears as Regular, and a deb also lists every
// parent directory. Hard links and devices, which Write never packs, are errors.
func ReadBack(packagePath string, visit func(file File, content io.Reader) error) error {
	in, err := os.Open(packagePath)
	if err != nil {
		return err
	}
	defer in.Close()
	_, err = read(in, nil, func(file File, content io.Reader) error {
		name := path.Clean(strings.TrimLeft(file.Path, "/"))
		if name == ".." || strings.HasPrefix(name, "../") {
			return fmt.Errorf("%q leads out of the package", file.Path)
		}
		if name == "." {
			return nil
		}
		file.Path = "/" + name
		return visit(file, content)
	}, false)
	if err != nil {
		return fmt.Errorf("reading %s: %w", packagePath, err)
	}
	return nil
}

// Extract unpacks the files of a deb or an rpm below dir, and never outside
// it. It keeps permissions, but no setuid, setgid or sticky bit.
func Extract(packagePath, dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	return ReadBack(packagePath, func(file File, content io.Reader) error {
		name := file.Path[1:]
		if file.Kind == Dir {
			return errors.Join(root.MkdirAll(name, 0o755), root.Chmod(name, file.Mode.Perm()|0o700))
		}
		if err := root.MkdirAll(path.Dir(name), 0o755); err != nil {
			return err
		}
		if err := root.Remove(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if file.Kind == Symlink {
			return root.Symlink(file.Target, name)
		}
		out, err := root.Create(name)
		if err != nil {
			return err
		}
		_, err = io.Copy(out, content)
		return errors.Join(err, out.Chmod(file.Mode.Perm()), out.Close())
	})
}
