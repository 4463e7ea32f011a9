// Package archive unpacks and writes tar files and OCI layouts. It never follows
// a name or a link out of the directory that it is given.
package archive

import (
	"archive/zip"
	"bufio"
	"bytes"
	"compress/bzip2"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"
)

// Options adjust unpacking.
type Options struct {
	// Strip drops that many leading directories from each name.
	Strip int
	// KeepSetID keeps set-uid and set-gid bits, which are otherwise dropped.
	KeepSetID bool
	// MaxBytes and MaxEntries bound one archive. Zero means 64 GiB and 2 million.
	MaxBytes   int64
	MaxEntries int
}

// Unpack adds an archive's files to dir, replacing those of the same name. It
// reads tar, plain or in gzip, xz, bzip2 or zstd, and conda's format. name is
// the file's original name; the content decides the compression.
func Unpack(file, name, dir string, opt Options) error {
	err := extractInto(dir, opt, func(x *extractor) error {
		if strings.HasSuffix(name, ".conda") {
			return x.conda(file)
		}
		in, err := os.Open(file)
		if err != nil {
			return err
		}
		defer in.Close()
		return x.compressed(in, x.strip)
	})
	if err != nil {
		return fmt.Errorf("cannot unpack %s: %w", name, err)
	}
	return nil
}

// compressed extracts a tar in any of the compressions.
func (x *extractor) compressed(in io.Reader, rename renamer) error {
	plain, err := Decompress(bufio.NewReaderSize(in, 1<<16))
	if err != nil {
		return err
	}
	defer plain.Close()
	if err := x.tar(plain, rename); err != nil {
		return err
	}
	// A compression's checksum comes after the tar's end marker.
	_, err = io.Copy(io.Discard, io.LimitReader(plain, x.bytesLeft))
	return err
}

// Decompress recognises gzip, xz, bzip2 and zstd by their first bytes. It reads anything else as it is.
func Decompress(in *bufio.Reader) (io.ReadCloser, error) {
	head, err := in.Peek(512)
	if len(head) == 0 && errors.Is(err, io.EOF) {
		return nil, errors.New("the file is empty")
	}
	if compression, found := compressionOf(head); found {
		return compression.NewReader(in)
	}
	return io.NopCloser(in), nil
}

// IsTar reports whether a file's first 512 bytes are those of a plain tar.
func IsTar(head []byte) bool { return len(head) >= 512 && bytes.HasPrefix(head[257:], []byte("ustar")) }

// IsCompressed reports whether a file's first 512 bytes are those of a compression that Decompress reads.
func IsCompressed(head []byte) bool {
	_, found := compressionOf(head)
	return found
}

func compressionOf(head []byte) (Compression, bool) {
	for _, compression := range []Compression{Gzip, XZ, Zstd, Bzip2} {
		if !IsTar(head) && bytes.HasPrefix(head, []byte(compression.Magic)) {
			return compression, true
		}
	}
	return Compression{}, false
}

// conda extracts a .conda file: a zip of pkg-<id>.tar.zst and info-<id>.tar.zst,
// where the id is name-version-build.
func (x *extractor) conda(file string) error {
	outer, err := zip.OpenReader(file)
	if err != nil {
		return err
	}
	defer outer.Close()
	hasPayload := false
	for _, member := range outer.File {
		id, isTar := strings.CutSuffix(member.Name, ".tar.zst")
		fields := strings.Split(id, "-")
		if !isTar || len(fields) < 4 || strings.Contains(id, "/") {
			continue
		}
		isPayload := fields[0] == "pkg"
		hasPayload = hasPayload || isPayload
		licences := path.Join("share/licenses", strings.Join(fields[1:len(fields)-2], "-"))
		in, err := member.Open()
		if err != nil {
			return err
		}
		// Licences are in either member, by the age of the tool that built the package.
		err = x.compressed(in, func(name string) string {
			if rest, isLicence := strings.CutPrefix(name, "info/licenses/"); isLicence {
				return path.Join(licences, rest)
			}
			if !isPayload || name == "info" || strings.HasPrefix(name, "info/") {
				return ""
			}
			return x.strip(name)
		})
		if err := errors.Join(err, in.Close()); err != nil {
			return err
		}
	}
	if !hasPayload {
		return errors.New("it has no pkg-*.tar.zst member")
	}
	return nil
}

// A Compression is a format that can be recognised by a file's name or its first bytes, and read.
type Compression struct {
	Extension, Magic string
	NewReader        func(io.Reader) (io.ReadCloser, error)
}

// The compressions that Decompress reads.
var (
	Gzip = Compression{".gz", "\x1f\x8b", func(in io.Reader) (io.ReadCloser, error) { return gzip.NewReader(in) }}
	XZ   = Compression{".xz", "\xfd7zXZ\x00", func(in io.Reader) (io.ReadCloser, error) {
		reader, err := xz.NewReader(in)
		return io.NopCloser(reader), err
	}}
	Zstd = Compression{".zst", "\x28\xb5\x2f\xfd", func(in io.Reader) (io.ReadCloser, error) {
		reader, err := zstd.NewReader(in)
		if err != nil {
			return nil, err
		}
		return reader.IOReadCloser(), nil
	}}
	Bzip2 = Compression{".bz2", "BZh", func(in io.Reader) (io.ReadCloser, error) { return io.NopCloser(bzip2.NewReader(in)), nil }}
)
