package pkgfile

import (
	"archive/tar"
	"bufio"
	"errors"
	"fmt"
	"io"
	"path"
	"regexp"
	"strings"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/mikelolasagasti/xz"

	"gdrstack/pipeline/internal/pkgfmt"
)

const (
	maxControlFile    = 4 << 20
	maxControlArchive = 256 << 20
)

var (
	debVersion  = regexp.MustCompile(`^([0-9]{1,9}:[0-9][A-Za-z0-9.+~:-]*|[0-9][A-Za-z0-9.+~-]*)$`)
	debRelation = regexp.MustCompile(`^\s*([^\s(|:]+)(?::\w+)?\s*(?:\(\s*([<=>]+)\s*([^\s)]+)\s*\))?`)
)

func readDeb(archive *bufio.Reader) (*Package, error) {
	if _, err := archive.Discard(len(pkgfmt.DebMagic)); err != nil {
		return nil, err
	}
	var control Paragraph
	hasData := false
	for first := true; ; first = false {
		name, size, err := pkgfmt.ReadDebMember(archive)
		if errors.Is(err, io.EOF) && hasData {
			break
		} else if err != nil {
			return nil, err
		}
		member := &io.LimitedReader{R: archive, N: size}
		switch {
		case first && name != "debian-binary":
			return nil, errors.New("an ar archive, but not a deb")
		case strings.HasPrefix(name, "control.tar") && control == nil:
			if control, err = readControl(member, strings.TrimPrefix(name, "control.tar")); err != nil {
				return nil, fmt.Errorf("%s: %w", name, err)
			}
		case strings.HasPrefix(name, "data.tar"):
			hasData = true
		}
		if _, err := archive.Discard(int(member.N + size%2)); err != nil {
			return nil, err
		}
	}
	pkg := &Package{Format: pkgfmt.Deb, Control: control,
		Name: control.Get("Package"), Version: control.Get("Version"), Arch: control.Get("Architecture")}
	return pkg, errors.Join(checkField("name", pkg.Name, namePattern), checkField("version", pkg.Version, debVersion),
		checkField("architecture", pkg.Arch, archPattern))
}

// Decoders are kept: making one costs more than reading a control archive.
var gzipReaders, xzReaders, zstdReaders sync.Pool

// decode starts a decoder from the pool, and returns what gives it back.
func decode[D interface {
	io.Reader
	Reset(io.Reader) error
}](pool *sync.Pool, compressed io.Reader, create func() (D, error)) (io.Reader, func(), error) {
	decoder, reused := pool.Get().(D)
	var err error
	if reused {
		err = decoder.Reset(compressed)
	} else {
		decoder, err = create()
	}
	return decoder, func() { pool.Put(decoder) }, err
}

func readControl(member io.Reader, extension string) (Paragraph, error) {
	plain, release := member, func() {}
	var err error
	switch extension {
	case "":
	case ".gz":
		plain, release, err = decode(&gzipReaders, member, func() (*gzip.Reader, error) { return gzip.NewReader(member) })
	case ".xz":
		plain, release, err = decode(&xzReaders, member, func() (*xz.Reader, error) { return xz.NewReader(member, 0) })
	case ".zst":
		plain, release, err = decode(&zstdReaders, member, func() (*zstd.Decoder, error) {
			return zstd.NewReader(member, zstd.WithDecoderConcurrency(1))
		})
	default:
		err = errors.New("dpkg knows no such compression")
	}
	if err != nil {
		return nil, err
	}
	limited := &io.LimitedReader{R: plain, N: maxControlArchive}
	text, err := controlFile(tar.NewReader(limited))
	if err != nil {
		return nil, err
	}
	// Reading to the end verifies the checksum, and leaves the decoder fit for reuse.
	if _, err := io.Copy(io.Discard, limited); err != nil {
		return nil, err
	}
	if limited.N == 0 {
		return nil, errors.New("too large")
	}
	release()
	return ParseParagraph(string(text))
}

func controlFile(files *tar.Reader) ([]byte, error) {
	for {
		header, err := files.Next()
		switch {
		case errors.Is(err, io.EOF):
			return nil, errors.New("no control file")
		case err != nil:
			return nil, err
		case path.Clean(header.Name) != "control":
		case header.Size > maxControlFile:
			return nil, errors.New("the control file is too large")
		default:
			return io.ReadAll(files)
		}
	}
}

func debRelations(list string) []Relation {
	var relations []Relation
	for item := range strings.SplitSeq(list, ",") {
		if match := debRelation.FindStringSubmatch(item); match != nil {
			op := strings.NewReplacer("<<", "<", ">>", ">").Replace(match[2])
			relations = append(relations, Relation{Name: match[1], Op: op, Version: match[3]})
		}
	}
	return relations
}
