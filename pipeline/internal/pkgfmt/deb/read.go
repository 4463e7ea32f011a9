package deb

import (
	"archive/tar"
	"bufio"
	"compress/bzip2"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/ulikunitz/xz/lzma"

	"gdrstack/pipeline/internal/pkgfmt/model"
	"gdrstack/pipeline/internal/pkgfmt/payload"
)

const (
	maxControlFile    = 4 << 20
	maxControlArchive = 256 << 20
)

// Read reads a whole deb, which starts with Magic, and returns its control file.
// It decompresses the payload only if there is a visitor.
func Read(archive *bufio.Reader, visit model.Visitor) (Paragraph, error) {
	return read(archive, func(name string, member io.Reader) error {
		extension, isData := strings.CutPrefix(name, "data.tar")
		if !isData || visit == nil {
			return nil
		}
		return decompress(member, extension, func(plain io.Reader) error { return visitTar(plain, visit) })
	})
}

// read passes the members to use, up to the payload. It has already read the control archive that it passes.
func read(archive *bufio.Reader, use func(name string, member io.Reader) error) (control Paragraph, err error) {
	if _, err := archive.Discard(len(Magic)); err != nil {
		return nil, err
	}
	hasData := false
	for first := true; ; first = false {
		name, size, err := readArHeader(archive)
		if errors.Is(err, io.EOF) && hasData {
			return control, nil
		} else if err != nil {
			return nil, err
		}
		member := &io.LimitedReader{R: archive, N: size}
		switch {
		case first && name != "debian-binary":
			return nil, errors.New("an ar archive, but not a deb")
		case strings.HasPrefix(name, "control.tar") && control == nil:
			control, err = readControl(name, member)
		case strings.HasPrefix(name, "data.tar") && control == nil:
			return nil, errors.New("no control.tar comes before its data.tar")
		}
		if err == nil && !hasData {
			hasData, err = strings.HasPrefix(name, "data.tar"), use(name, member)
		}
		// A file that is cut short explains any error from a decompressor.
		if _, err := archive.Discard(int(member.N + size%2)); err != nil {
			return nil, err
		}
		if err != nil {
			return nil, err
		}
	}
}

func decompress(member io.Reader, extension string, read func(io.Reader) error) error {
	if extension == "" {
		return read(member)
	}
	for _, codec := range payload.Codecs {
		if codec.Extension == extension {
			return codec.Decompress(member, read)
		}
	}
	// dpkg still reads these two, though it no longer writes them.
	switch extension {
	case ".bz2":
		return read(bzip2.NewReader(member))
	case ".lzma":
		plain, err := lzma.ReaderConfig{DictCap: payload.MaxWindow}.NewReader(member)
		if err != nil {
			return err
		}
		return read(plain)
	}
	return errors.New("dpkg knows no such compression")
}

func readControl(name string, member io.Reader) (control Paragraph, err error) {
	extension := strings.TrimPrefix(name, "control.tar")
	if extension == ".bz2" || extension == ".lzma" {
		return nil, fmt.Errorf("%s: dpkg knows no such compression", name)
	}
	err = decompress(member, extension, func(plain io.Reader) error {
		limited := &io.LimitedReader{R: plain, N: maxControlArchive}
		text, err := controlFile(tar.NewReader(limited))
		if err != nil {
			return err
		}
		if _, err := io.Copy(io.Discard, limited); err != nil {
			return err
		}
		if limited.N == 0 {
			return errors.New("too large")
		}
		control, err = ParseParagraph(string(text))
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return control, nil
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

var tarKinds = map[byte]model.FileKind{tar.TypeReg: model.Regular, tar.TypeDir: model.Dir, tar.TypeSymlink: model.Symlink}

func visitTar(stream io.Reader, visit model.Visitor) error {
	archive := tar.NewReader(stream)
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		kind, ok := tarKinds[header.Typeflag]
		if !ok {
			return payload.UnsupportedFile(header.Name)
		}
		file := model.File{Path: header.Name, Kind: kind, Mode: model.FileMode(uint32(header.Mode)), Target: header.Linkname}
		if err := visit(file, archive); err != nil {
			return err
		}
	}
}
