package pkgfmt

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"

	"github.com/klauspost/compress/flate"
)

const (
	gzipBlockSize = 1 << 20
	gzipLevel     = 6
	deflateWindow = 32 << 10
)

// A gzipStream is one gzip member (RFC 1952), flushed after each block.
type gzipStream struct{ crc, size uint32 }

// header names no file, time or system.
func (*gzipStream) header() []byte { return []byte{0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0xff} }

func (*gzipStream) encode(block, previous []byte) ([]byte, error) {
	out := bytes.NewBuffer(make([]byte, 0, len(block)/2))
	writer, err := flate.NewWriterDict(out, gzipLevel, previous[max(0, len(previous)-deflateWindow):])
	if err != nil {
		return nil, err
	}
	if _, err := writer.Write(block); err != nil {
		return nil, err
	}
	err = writer.Flush()
	return out.Bytes(), err
}

func (s *gzipStream) record(block, _ []byte) {
	s.crc = crc32.Update(s.crc, crc32.IEEETable, block)
	s.size += uint32(len(block))
}

func (s *gzipStream) trailer() []byte {
	emptyFinalBlock := []byte{3, 0}
	return binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32(emptyFinalBlock, s.crc), s.size)
}
