// Package index writes and reads the metadata of apt and yum repositories.
package index

import (
	"bytes"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"time"

	"github.com/klauspost/compress/gzip"

	"gdrstack/pipeline/internal/base/digest"
)

// A Blob is a file with its size and hash.
type Blob struct {
	Path   string `json:"path"`
	Size   int64  `json:"size"`
	SHA256 string `json:"sha256"`
}

// Describe measures content.
func Describe(path string, content []byte) Blob {
	return Blob{path, int64(len(content)), digest.Bytes(content)}
}

// An Entry is one package's text in each of its format's documents. It depends
// on no other package, so an index is updated without reading any.
type Entry [][]byte

// A Document is an index file: a head, one piece for each package, and a tail.
type Document struct {
	Name string
	// head holds a %d for the number of packages, unless it is empty.
	head, tail string
	// end closes a piece, and occurs nowhere else.
	end string
}

// Join returns the document that holds the pieces.
func (d Document) Join(pieces [][]byte) []byte {
	var head []byte
	if d.head != "" {
		head = fmt.Appendf(nil, d.head, len(pieces))
	}
	return bytes.Join(append(append([][]byte{head}, pieces...), []byte(d.tail)), nil)
}

// Split undoes Join.
func (d Document) Split(text []byte) [][]byte {
	pieces := bytes.SplitAfter(text, []byte(d.end))
	pieces = pieces[:len(pieces)-1]
	if d.head != "" && len(pieces) > 0 {
		pieces[0] = bytes.TrimPrefix(pieces[0], fmt.Appendf(nil, d.head, len(pieces)))
	}
	return pieces
}

// Compress returns text in gzip, which every apt and yum reads.
func Compress(text []byte) []byte {
	var compressed bytes.Buffer
	writer := gzip.NewWriter(&compressed)
	// Writing to a buffer cannot fail.
	_, _ = writer.Write(text)
	_ = writer.Close()
	return compressed.Bytes()
}

// Decompress undoes Compress.
func Decompress(compressed []byte) ([]byte, error) {
	reader, err := gzip.NewReader(bytes.NewReader(compressed))
	if err != nil {
		return nil, err
	}
	text := bytes.NewBuffer(make([]byte, 0, 10*len(compressed)))
	_, err = io.Copy(text, reader)
	return text.Bytes(), err
}

var topDate = regexp.MustCompile(`(?m)^Date: (.*)$|<revision>([0-9]+)</revision>`)

// Date returns the date of a Release, InRelease or repomd.xml file, or zero.
func Date(top []byte) time.Time {
	match := topDate.FindSubmatch(top)
	if match == nil {
		return time.Time{}
	}
	if seconds, err := strconv.ParseInt(string(match[2]), 10, 64); err == nil {
		return time.Unix(seconds, 0).UTC()
	}
	date, _ := time.Parse(time.RFC1123, string(match[1]))
	return date.UTC()
}
