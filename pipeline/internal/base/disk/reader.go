package disk

import (
	"context"
	"io"
)

// CancelReader returns a reader that fails with ctx's cause once ctx has ended, so that Ctrl-C stops a long copy.
func CancelReader(ctx context.Context, r io.Reader) io.Reader { return cancelReader{ctx, r} }

type cancelReader struct {
	ctx context.Context
	in  io.Reader
}

func (r cancelReader) Read(data []byte) (int, error) {
	if err := context.Cause(r.ctx); err != nil {
		return 0, err
	}
	return r.in.Read(data)
}
