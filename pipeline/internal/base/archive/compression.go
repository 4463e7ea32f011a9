package archive

import (
	"compress/bzip2"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"
)

// A Compression is a format that can be told by a file's name or its first bytes, and read.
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
