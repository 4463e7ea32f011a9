package relocate

import (
	"archive/tar"
	"bytes"
	"errors"
	"io"
)

// A replacement holds pairs of an old text and a new one.
type replacement [][2][]byte

func (r replacement) apply(data []byte) (_ []byte, changed bool) {
	for _, pair := range r {
		if bytes.Contains(data, pair[0]) {
			data, changed = bytes.ReplaceAll(data, pair[0], pair[1]), true
		}
	}
	return data, changed
}

func (r replacement) text(text string) string {
	data, _ := r.apply([]byte(text))
	return string(data)
}

// An entry is a file of a tar, after a replacement that may have changed its data.
type entry struct {
	*tar.Header
	data    []byte
	changed bool
}

var errSkip = errors.New("leave this entry out")

// rewrite copies a tar with a replacement made in its names and contents. visit may change an entry further, or return errSkip.
func rewrite(to io.Writer, from io.Reader, r replacement, visit func(*entry) error) error {
	reader, writer := tar.NewReader(from), tar.NewWriter(to)
	var content bytes.Buffer
	for {
		header, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return writer.Close()
		} else if err != nil {
			return err
		}
		content.Reset()
		if _, err := content.ReadFrom(reader); err != nil {
			return err
		}
		e := entry{Header: header}
		e.Name, e.Linkname, e.Format = r.text(e.Name), r.text(e.Linkname), tar.FormatGNU
		e.data, e.changed = r.apply(content.Bytes())
		if err := visit(&e); errors.Is(err, errSkip) {
			continue
		} else if err != nil {
			return err
		}
		e.Size = int64(len(e.data))
		if err := writer.WriteHeader(e.Header); err != nil {
			return err
		}
		if _, err := writer.Write(e.data); err != nil {
			return err
		}
	}
}
