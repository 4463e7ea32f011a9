package payload

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"io"
	"slices"

	"github.com/ulikunitz/xz/lzma"
)

const xzBlockSize = 4 << 20

// xzFlags selects CRC32 as the check, which every decoder has.
var xzFlags = []byte{0, 1}

// An xzWriter writes one xz stream of independent LZMA2 blocks, as `xz -T` does.
// The xz library's own writer uses one core.
type xzWriter struct {
	out     io.Writer
	workers int
	filling []byte
	// pending has the blocks that are being compressed, oldest first.
	pending []chan xzBlock
	// blocks and records make up the index at the end of the stream.
	blocks  uint64
	records []byte
	err     error
}

// An xzBlock is a compressed block and its record in the index.
type xzBlock struct {
	encoded, record []byte
	err             error
}

func newXZWriter(out io.Writer, workers int) (io.WriteCloser, error) {
	_, err := out.Write(slices.Concat([]byte("\xfd7zXZ\x00"), xzFlags, checksum(xzFlags)))
	return &xzWriter{out: out, workers: workers}, err
}

func (w *xzWriter) Write(data []byte) (int, error) {
	written := 0
	for written < len(data) && w.err == nil {
		if w.filling == nil {
			w.filling = make([]byte, 0, xzBlockSize)
		}
		n := min(len(data)-written, xzBlockSize-len(w.filling))
		w.filling = append(w.filling, data[written:written+n]...)
		written += n
		if len(w.filling) == xzBlockSize {
			w.startBlock()
		}
	}
	return written, w.err
}

func (w *xzWriter) startBlock() {
	if len(w.pending) == w.workers {
		w.writeOldest()
	}
	plain, done := w.filling, make(chan xzBlock, 1)
	w.filling, w.pending = nil, append(w.pending, done)
	go func() { done <- encodeXZBlock(plain) }()
}

func (w *xzWriter) writeOldest() {
	block := <-w.pending[0]
	w.pending = w.pending[1:]
	if w.err == nil {
		w.err = block.err
	}
	if w.err == nil {
		w.blocks++
		w.records = append(w.records, block.record...)
		_, w.err = w.out.Write(block.encoded)
	}
}

func (w *xzWriter) Close() error {
	if len(w.filling) > 0 {
		w.startBlock()
	}
	for len(w.pending) > 0 {
		w.writeOldest()
	}
	if w.err != nil {
		return w.err
	}
	index := padded(append(binary.AppendUvarint([]byte{0}, w.blocks), w.records...))
	footer := append(binary.LittleEndian.AppendUint32(nil, uint32(len(index)/4)), xzFlags...)
	_, err := w.out.Write(slices.Concat(index, checksum(index), checksum(footer), footer, []byte("YZ")))
	return err
}

func encodeXZBlock(plain []byte) xzBlock {
	var packed bytes.Buffer
	writer, err := lzma.Writer2Config{DictCap: max(len(plain), 1<<16)}.NewWriter2(&packed)
	if err == nil {
		_, err = writer.Write(plain)
	}
	if err == nil {
		err = writer.Close()
	}
	if err != nil {
		return xzBlock{err: err}
	}
	// The header's own size, "both sizes follow", and then the one filter: LZMA2.
	header := []byte{0, 0xc0}
	header = binary.AppendUvarint(header, uint64(packed.Len()))
	header = binary.AppendUvarint(header, uint64(len(plain)))
	header = padded(append(header, 0x21, 1, lzma.EncodeDictCap(xzBlockSize)))
	header[0] = byte(len(header) / 4)
	header = append(header, checksum(header)...)

	unpaddedSize := len(header) + packed.Len() + crc32.Size
	return xzBlock{
		encoded: slices.Concat(header, padded(packed.Bytes()), checksum(plain)),
		record:  binary.AppendUvarint(binary.AppendUvarint(nil, uint64(unpaddedSize)), uint64(len(plain))),
	}
}

func padded(data []byte) []byte { return append(data, make([]byte, -len(data)&3)...) }

func checksum(data []byte) []byte {
	return binary.LittleEndian.AppendUint32(nil, crc32.ChecksumIEEE(data))
}
