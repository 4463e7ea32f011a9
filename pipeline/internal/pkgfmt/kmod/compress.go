package kmod

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"strings"

	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"

	"gdrstack/pipeline/internal/base/archive"
)

// maxModuleSize is the most that the kernel reads of a module.
const maxModuleSize = 1<<31 - 1

type codec struct {
	archive.Compression
	option string
	writer func(io.Writer) (io.WriteCloser, error)
}

var codecs = []codec{
	{
		option: "MODULE_COMPRESS_XZ", Compression: archive.XZ,
		// The kernel's decoder knows no check but CRC32.
		writer: func(w io.Writer) (io.WriteCloser, error) {
			return xz.WriterConfig{CheckSum: xz.CRC32, DictCap: 1 << 20}.NewWriter(w)
		},
	},
	{
		option: "MODULE_COMPRESS_ZSTD", Compression: archive.Zstd,
		writer: func(w io.Writer) (io.WriteCloser, error) { return zstd.NewWriter(w, zstd.WithEncoderConcurrency(1)) },
	},
	{
		option: "MODULE_COMPRESS_GZIP", Compression: archive.Gzip,
		writer: func(w io.Writer) (io.WriteCloser, error) { return gzip.NewWriter(w), nil },
	},
}

// Compress compresses a module as the kernel's own are, which is the only way
// that it and its kmod are sure to read. It returns the suffix that follows .ko.
func Compress(module []byte, config Config) (compressed []byte, suffix string, err error) {
	for _, codec := range codecs {
		if !config.enabled(codec.option) {
			continue
		}
		var buffer bytes.Buffer
		writer, err := codec.writer(&buffer)
		if err != nil {
			return nil, "", err
		}
		if _, err := writer.Write(module); err != nil {
			return nil, "", err
		}
		if err := writer.Close(); err != nil {
			return nil, "", err
		}
		return buffer.Bytes(), codec.Extension, nil
	}
	return module, "", nil
}

func decompress(content []byte) ([]byte, error) {
	for _, codec := range codecs {
		if !bytes.HasPrefix(content, []byte(codec.Magic)) {
			continue
		}
		reader, err := codec.NewReader(bytes.NewReader(content))
		if err == nil {
			content, err = io.ReadAll(io.LimitReader(reader, maxModuleSize))
			reader.Close()
		}
		if err != nil {
			return nil, fmt.Errorf("unpacking %s: %w", codec.Extension, err)
		}
		break
	}
	return content, nil
}

func trimCompression(file string) string {
	for _, codec := range codecs {
		if plain, ok := strings.CutSuffix(file, codec.Extension); ok {
			return plain
		}
	}
	return file
}
