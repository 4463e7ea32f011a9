package pkgfmt

import "io"

// A blockStream is a compressed format whose blocks are encoded independently.
type blockStream interface {
	header() []byte
	// encode may run concurrently. previous is the block before, uncompressed.
	encode(block, previous []byte) ([]byte, error)
	// record is told of each block, in order.
	record(block, encoded []byte)
	trailer() []byte
}

// A blockWriter encodes a bounded number of blocks at once and writes them in order.
type blockWriter struct {
	out               io.Writer
	stream            blockStream
	blockSize         int
	workers           int
	filling, previous []byte
	pending           []*pendingBlock
	err               error
}

type pendingBlock struct {
	done           chan struct{}
	block, encoded []byte
	err            error
}

func newBlockWriter(out io.Writer, stream blockStream, blockSize, workers int) (io.WriteCloser, error) {
	_, err := out.Write(stream.header())
	return &blockWriter{out: out, stream: stream, blockSize: blockSize, workers: workers}, err
}

func (w *blockWriter) Write(data []byte) (int, error) {
	written := 0
	for written < len(data) && w.err == nil {
		if w.filling == nil {
			w.filling = make([]byte, 0, w.blockSize)
		}
		n := min(len(data)-written, w.blockSize-len(w.filling))
		w.filling = append(w.filling, data[written:written+n]...)
		written += n
		if len(w.filling) == w.blockSize {
			w.startBlock()
		}
	}
	return written, w.err
}

func (w *blockWriter) startBlock() {
	if len(w.pending) == w.workers {
		w.finishOldest()
	}
	next, previous := &pendingBlock{done: make(chan struct{}), block: w.filling}, w.previous
	w.pending = append(w.pending, next)
	w.previous, w.filling = w.filling, nil
	go func() {
		defer close(next.done)
		next.encoded, next.err = w.stream.encode(next.block, previous)
	}()
}

func (w *blockWriter) finishOldest() {
	oldest := w.pending[0]
	w.pending[0], w.pending = nil, w.pending[1:]
	<-oldest.done
	if w.err == nil {
		w.err = oldest.err
	}
	if w.err == nil {
		w.stream.record(oldest.block, oldest.encoded)
		_, w.err = w.out.Write(oldest.encoded)
	}
}

func (w *blockWriter) Close() error {
	if len(w.filling) > 0 {
		w.startBlock()
	}
	for len(w.pending) > 0 {
		w.finishOldest()
	}
	if w.err == nil {
		_, w.err = w.out.Write(w.stream.trailer())
	}
	return w.err
}
