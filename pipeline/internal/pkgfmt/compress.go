package pkgfmt

import (
	"context"
	"io"
	"runtime"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/sync/semaphore"

	"gdrstack/pipeline/internal/base/archive"
)

// memoryBudget bounds what all writers hold at once. The garbage
// collector lets the heap grow to twice that.
const memoryBudget = 320 << 20

var memory = semaphore.NewWeighted(memoryBudget)

// reserve waits until the budget has room for so many bytes.
func reserve(bytes int64) (release func()) {
	bytes = min(bytes, memoryBudget)
	_ = memory.Acquire(context.Background(), bytes) // Only its context could fail it.
	return func() { memory.Release(bytes) }
}

// A codec compresses fixed blocks in parallel into one ordinary stream, so
// the bytes do not depend on the number of workers. Concatenated streams would
// be simpler, but package managers may stop after the first.
type codec struct {
	archive.Compression
	blockSize int64
	// workerMemory is what one worker and its share of the queues hold.
	workerMemory int64
	// pooled marks a writer that stays reachable, through a sync.Pool inside
	// it, until the second garbage collection after its use.
	pooled    bool
	newWriter func(out io.Writer, workers int) (io.WriteCloser, error)
}

const zstdWindow = 2 << 20

var codecs = map[string]codec{
	"gzip": {
		Compression: archive.Gzip, blockSize: gzipBlockSize, workerMemory: 6 << 20,
		newWriter: func(out io.Writer, workers int) (io.WriteCloser, error) {
			return newBlockWriter(out, &gzipStream{}, gzipBlockSize, workers)
		},
	},
	"xz": {
		Compression: archive.XZ, blockSize: xzBlockSize, workerMemory: 48 << 20,
		newWriter: func(out io.Writer, workers int) (io.WriteCloser, error) {
			return newBlockWriter(out, &xzStream{}, xzBlockSize, workers)
		},
	},
	"zstd": {
		Compression: archive.Zstd, blockSize: 4 * zstdWindow, workerMemory: 56 << 20, pooled: true,
		newWriter: func(out io.Writer, workers int) (io.WriteCloser, error) {
			return zstd.NewWriter(out, zstd.WithEncoderLevel(zstd.SpeedBetterCompression), zstd.WithWindowSize(zstdWindow),
				zstd.WithConcurrentBlocks(true), zstd.WithEncoderConcurrency(workers))
		},
	},
}

// compress writes to out what fill writes, compressed. It waits until the
// budget has room for as many workers as about size bytes can keep busy.
func compress(out io.Writer, name string, size int64, fill func(io.Writer) error) error {
	codec := codecs[name]
	// With a single worker, zstd would take another path, to other bytes.
	workers := max(2, min(int64(runtime.GOMAXPROCS(0)), size/codec.blockSize, memoryBudget/codec.workerMemory))
	defer reserve(workers * codec.workerMemory)()
	if codec.pooled {
		// Otherwise finished writers count as live, and the heap grows with each.
		defer runtime.GC()
		defer runtime.GC()
	}

	writer, err := codec.newWriter(out, int(workers))
	if err != nil {
		return err
	}
	if err := fill(writer); err != nil {
		_ = writer.Close() // Only to stop the workers.
		return err
	}
	return writer.Close()
}
