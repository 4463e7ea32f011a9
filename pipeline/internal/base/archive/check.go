package archive

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
)

// Check reads a file to its end, and says why it is not the whole archive that
// Unpack needs. With raw, the file may be of any kind that its name allows.
func Check(file, name string, raw bool) error {
	content, err := os.Open(file)
	if err != nil {
		return err
	}
	defer content.Close()
	in := bufio.NewReaderSize(content, 1<<16)
	head, _ := in.Peek(512)
	switch {
	case len(head) == 0:
		return errors.New("it is empty")
	case strings.HasPrefix(http.DetectContentType(head), "text/html"):
		return errors.New("it is a web page")
	case raw && path.Ext(name) == ".run" && !bytes.HasPrefix(head, []byte("#!")):
		return errors.New("it is not a script")
	case raw && serverMessage.Match(head) && !slices.Contains([]string{".json", ".xml"}, path.Ext(name)):
		return errors.New("it is a message in JSON or XML")
	case path.Ext(name) == ".conda", raw && path.Ext(name) == ".zip":
		outer, err := zip.OpenReader(file)
		if err != nil {
			return err
		}
		return outer.Close()
	}
	isTar := !raw || IsTar(head) || tarName.MatchString(name)
	plain, err := Decompress(in)
	if err != nil {
		return err
	}
	defer plain.Close()
	if isTar {
		if err := checkTar(plain); err != nil {
			return fmt.Errorf("it is cut short, or not a tar archive (plain, gzip, xz, bzip2 or zstd): %w", err)
		}
	}
	// A compression's checksum comes last.
	if _, err := io.Copy(io.Discard, plain); err != nil {
		return fmt.Errorf("it is damaged or cut short: %w", err)
	}
	return nil
}

var serverMessage = regexp.MustCompile(`^\s*(\{\s*"|<\?xml\b)`)

var tarName = regexp.MustCompile(`\.(tar(\.(gz|xz|bz2|zst))?|tgz|txz|tbz2?)$`)

func checkTar(in io.Reader) error {
	// Go's reader takes the end of the input for the end of the archive, so make that an error.
	members := tar.NewReader(io.MultiReader(in, cutShort{}))
	for count := 0; ; count++ {
		switch _, err := members.Next(); {
		case errors.Is(err, io.EOF) && count == 0:
			return errors.New("it has no files")
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		}
	}
}

type cutShort struct{}

func (cutShort) Read([]byte) (int, error) { return 0, io.ErrUnexpectedEOF }
