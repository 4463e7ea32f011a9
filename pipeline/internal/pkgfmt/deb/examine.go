package deb

import (
	"archive/tar"
	"bufio"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
)

// Examine is Read, and also returns as damage why dpkg could not unpack the deb.
func Examine(archive *bufio.Reader) (control Paragraph, damage, err error) {
	hasControl := false
	control, err = read(archive, func(name string, member io.Reader) error {
		var fault error
		switch extension, isData := strings.CutPrefix(name, "data.tar"); {
		case name == "debian-binary":
			fault = checkFormat(member)
		case strings.HasPrefix(name, "control.tar") && !hasControl:
			hasControl = true
		case isData:
			fault = decompress(member, extension, checkTar)
		case !strings.HasPrefix(name, "_"):
			fault = errors.New("dpkg expects another member here")
		}
		if fault != nil && damage == nil {
			damage = fmt.Errorf("%s: %w", name, fault)
		}
		return nil
	})
	return control, damage, err
}

var formatLine = regexp.MustCompile(`^2\.[0-9]+\n`)

func checkFormat(member io.Reader) error {
	text, err := io.ReadAll(io.LimitReader(member, 64))
	if err == nil && !formatLine.Match(text) {
		return fmt.Errorf("%q is not format 2", text)
	}
	return err
}

func checkTar(plain io.Reader) error {
	for files := tar.NewReader(plain); ; {
		switch header, err := files.Next(); {
		case errors.Is(err, io.EOF):
			_, err = io.Copy(io.Discard, plain)
			return err
		case err != nil:
			return err
		case len(header.PAXRecords) > 0 || header.Typeflag == tar.TypeGNUSparse:
			return fmt.Errorf("%q has a PAX or a sparse header, which dpkg cannot read", header.Name)
		}
	}
}
