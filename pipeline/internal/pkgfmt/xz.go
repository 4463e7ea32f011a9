package pkgfmt

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"slices"

	"github.com/ulikunitz/xz/lzma"
)

const xzBlockSize = 4 << 20

// xzFlags selects CRC32 as the check, which every decoder has.
var xzFlags = []byte{0, 1}

// An xzStream is one xz stream of independent LZMA2 blocks, as `xz -T` writes.
type xzStream struct {
	blocks  uint64
	records []byte
}

func (*xzStream) header() []byte {
	return slices.Concat([]byte("\xfd7zXZ\x00"), xzFlags, checksum(xzFlags))
}

func (*xzStream) encode(block, _ []byte) ([]byte, error) {
	var packed bytes.Buffer
	writer, err := lzma.Writer2Config{DictCap: max(len(block), 1<<16)}.NewWriter2(&packed)
	if err != nil {
		return nil, err
	}
	if _, err := writer.Write(block); err != nil {
		return nil, err
	}
	if err := writer.Close(); err != nil {
		return nil, err
	}
	// The header's own size, "both sizes follow", and then the one filter: LZMA2.
	header := []byte{0, 0xc0}
	header = binary.AppendUvarint(header, uint64(packed.Len()))
	header = binary.AppendUvarint(header, uint64(len(block)))
	header = padded(append(header, 0x21, 1, lzma.EncodeDictCap(xzBlockSize)))
	header[0] = byte(len(header) / 4)
	return slices.Concat(header, checksum(header), padded(packed.Bytes()), checksum(block)), nil
}

func (s *xzStream) record(block, encoded []byte) {
	headerSize := (uint64(encoded[0]) + 1) * 4
	packedSize, _ := binary.Uvarint(encoded[2:])
	s.blocks++
	s.records = binary.AppendUvarint(s.records, headerSize+packedSize+crc32.Size)
	s.records = binary.AppendUvarint(s.records, uint64(len(block)))
}

func (s *xzStream) trailer() []byte {
	index := padded(append(binary.AppendUvarint([]byte{0}, s.blocks), s.records...))
	footer := append(binary.LittleEndian.AppendUint32(nil, uint32(len(index)/4)), xzFlags...)
	return slices.Concat(index, checksum(index), checksum(footer), footer, []byte("YZ"))
}

func padded(data []byte) []byte { return append(data, make([]byte, -len(data)&3)...) }

func checksum(data []byte) []byte {
	return binary.LittleEndian.AppendUint32(nil, crc32.ChecksumIEEE(data))
}
