package payload

import (
	"context"
	"io"
	"runtime"
	"sync"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/klauspost/pgzip"
	"golang.org/x/sync/semaphore"

	"gdrstack/pipeline/internal/base/archive"
)

// memoryBudget bounds what all writers hold at once. The garbage
// collector lets the heap grow to twice that.
const memoryBudget = 320 << 20

var memory = semaphore.NewWeighted(memoryBudget)

// Reserve waits until the memory budget has room for so many bytes.
func Reserve(bytes int64) (release func()) {
	bytes = min(bytes, memoryBudget)
	_ = memory.Acquire(context.Background(), bytes) // Only its context could fail it.
	return func() { memory.Release(bytes) }
}

// A Codec compresses fixed blocks in parallel into one ordinary stream, so
// the bytes do not depend on the number of workers. Concatenated streams would
// be simpler, but package managers may stop after the first.
type Codec struct {
	Extension string
	BlockSize int64
	// workerMemory is what one worker and its share of the queues hold.
	workerMemory int64
	newWriter    func(out io.Writer, workers int) (io.WriteCloser, error)
	newReader    func(in io.Reader) (io.Reader, error)
	// Making a gzip or zstd reader costs more than reading a deb's control archive, so they are reused.
	idleReaders sync.Pool
}

const (
	gzipBlockSize = 1 << 20
	gzipLevel     = 6
	zstdWindow    = 2 << 20
)

// MaxWindow is the most history that a compressed stream may ask its reader to hold. The zstd tool has the same limit.
const MaxWindow = 128 << 20

// Codecs has the compressions by name.
var Codecs = map[string]*Codec{
	"gzip": {
		Extension: ".gz", BlockSize: gzipBlockSize, workerMemory: 6 << 20, newWriter: newGzipWriter,
		newReader: func(in io.Reader) (io.Reader, error) { return gzip.NewReader(in) },
	},
	"xz": {
		Extension: ".xz", BlockSize: xzBlockSize, workerMemory: 48 << 20, newWriter: newXZWriter,
		newReader: func(in io.Reader) (io.Reader, error) { return archive.XZ.NewReader(in) },
	},
	"zstd": {
		Extension: ".zst", BlockSize: 4 * zstdWindow, workerMemory: 56 << 20, newWriter: newZstdWriter,
		// With one worker it starts no goroutine, and needs no closing.
		newReader: func(in io.Reader) (io.Reader, error) {
			return zstd.NewReader(in, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(MaxWindow))
		},
	},
}

func newGzipWriter(out io.Writer, workers int) (io.WriteCloser, error) {
	writer, err := pgzip.NewWriterLevel(out, gzipLevel)
	if err != nil {
		return nil, err
	}
	writer.ModTime = time.Unix(0, 0) // This is gzip's "no time"; pgzip would write Go's zero time as a date.
	return writer, writer.SetConcurrency(gzipBlockSize, workers)
}

func newZstdWriter(out io.Writer, workers int) (io.WriteCloser, error) {
	return zstd.NewWriter(out, zstd.WithEncoderLevel(zstd.SpeedBetterCompression), zstd.WithWindowSize(zstdWindow),
		zstd.WithConcurrentBlocks(true), zstd.WithEncoderConcurrency(workers))
}

// Compress writes to out what fill writes, compressed. It waits until the
// budget has room for as many workers as about size bytes can keep busy.
func (c *Codec) Compress(out io.Writer, size int64, fill func(io.Writer) error) error {
	// With a single worker, zstd would write other bytes.
	workers := max(2, min(int64(runtime.GOMAXPROCS(0)), size/c.BlockSize, memoryBudget/c.workerMemory))
	defer Reserve(workers * c.workerMemory)()
	// A gzip or zstd writer stays reachable, through a sync.Pool inside it, until the
	// second collection after its use. Left to itself, the heap would grow with each.
	defer runtime.GC()
	defer runtime.GC()

	writer, err := c.newWriter(out, int(workers))
	if err != nil {
		return err
	}
	if err := fill(writer); err != nil {
		_ = writer.Close() // Only to stop the workers.
		return err
	}
	return writer.Close()
}

// Decompress calls read with the plain content of in. It then reads on to the end, where the checksum is.
func (c *Codec) Decompress(in io.Reader, read func(io.Reader) error) error {
	plain, err := c.reader(in)
	if err != nil {
		return err
	}
	if err := read(plain); err != nil {
		return err
	}
	if _, err := io.Copy(io.Discard, plain); err != nil {
		return err
	}
	if reader, ok := plain.(reusableReader); ok {
		c.idleReaders.Put(reader)
	}
	return nil
}

type reusableReader interface {
	io.Reader
	Reset(io.Reader) error
}

func (c *Codec) reader(in io.Reader) (io.Reader, error) {
	if reader, ok := c.idleReaders.Get().(reusableReader); ok {
		return reader, reader.Reset(in)
	}
	return c.newReader(in)
}
