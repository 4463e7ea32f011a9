package cache

import (
	"crypto/sha256"
	"encoding/hex"
	"hash"
	"io"
)

// A WrongSumError ends a CheckedReader whose content has another sha256.
type WrongSumError struct{ Actual string }

func (e *WrongSumError) Error() string { return "unexpected sha256 " + e.Actual }

// CheckedReader fails at the end of r unless its content has that sha256, so
// that PutBlob never takes the wrong file. An empty sum accepts anything.
func CheckedReader(r io.Reader, sum string) io.Reader {
	if sum == "" {
		return r
	}
	return &checkedReader{r, sha256.New(), sum}
}

type checkedReader struct {
	in   io.Reader
	hash hash.Hash
	want string
}

func (r *checkedReader) Read(data []byte) (int, error) {
	n, err := r.in.Read(data)
	r.hash.Write(data[:n])
	if err == io.EOF {
		if actual := hex.EncodeToString(r.hash.Sum(nil)); actual != r.want {
			return n, &WrongSumError{actual}
		}
	}
	return n, err
}
