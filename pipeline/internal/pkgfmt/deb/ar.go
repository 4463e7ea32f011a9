package deb

import (
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"
)

// Magic is how a deb, like any ar archive, starts.
//
// The ar code is our own because pault.ag's cannot write, and reads only from a
// file with random access. A repository reads each package once, as a stream.
const Magic = "!<arch>\n"

const (
	arHeaderSize = 60
	arMaxSize    = 9_999_999_999
)

type arMember struct {
	name    string
	content interface {
		io.Reader
		Size() int64
	}
}

func writeAr(out io.Writer, date time.Time, members ...arMember) error {
	parts := []io.Reader{strings.NewReader(Magic)}
	for _, m := range members {
		size := m.content.Size()
		if size > arMaxSize {
			return errors.New("a deb holds less than 10 GB; split the package")
		}
		header := fmt.Sprintf("%-16s%-12d0     0     100644  %-10d`\n", m.name, date.Unix(), size)
		padding := "\n"[:size%2]
		parts = append(parts, strings.NewReader(header), m.content, strings.NewReader(padding))
	}
	_, err := io.Copy(out, io.MultiReader(parts...))
	return err
}

func readArHeader(archive io.Reader) (name string, size int64, err error) {
	var header [arHeaderSize]byte
	if _, err := io.ReadFull(archive, header[:]); err != nil {
		return "", 0, err
	}
	size, err = strconv.ParseInt(strings.TrimSpace(string(header[48:58])), 10, 64)
	if err != nil || size < 0 || string(header[58:]) != "`\n" {
		return "", 0, errors.New("the deb's archive is damaged")
	}
	return strings.TrimRight(string(header[:16]), " /"), size, nil
}
