package index

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"gdrstack/pipeline/internal/pkgfmt"
	"gdrstack/pipeline/internal/pkgfmt/deb"
)

// Packages is apt's index.
var Packages = Document{Name: "Packages", end: "\n\n"}

// A package's own values for these fields could point apt at another file.
var archiveFields = []string{"filename", "size", "md5sum", "sha1", "sha256", "sha512"}

// DebEntry describes a deb that lies at location, relative to the apt root.
func DebEntry(pkg *pkgfmt.Info, location string) Entry {
	fields := deb.Paragraph{{Name: "Package", Value: pkg.Name}}
	for _, field := range pkg.Control {
		if name := strings.ToLower(field.Name); name != "package" && !slices.Contains(archiveFields, name) {
			fields = append(fields, field)
		}
	}
	return Entry{fmt.Appendf(nil, "%sFilename: %s\nSize: %d\nSHA256: %s\n\n", fields, location, pkg.Size, pkg.SHA256)}
}

// ParsePackages returns the files that a Packages index lists.
func ParsePackages(text []byte) ([]Blob, error) {
	var files []Blob
	for _, piece := range Packages.Split(text) {
		fields, err := deb.ParseParagraph(string(piece))
		if err != nil {
			return nil, err
		}
		size, err := strconv.ParseInt(fields.Get("Size"), 10, 64)
		if err != nil {
			return nil, err
		}
		files = append(files, Blob{fields.Get("Filename"), size, fields.Get("SHA256")})
	}
	return files, nil
}

// Release returns a suite's top file. The indexes' paths are relative to it.
func Release(origin, suite string, arches []string, date time.Time, indexes []Blob) []byte {
	text := fmt.Appendf(nil, `Origin: %[1]s
Label: %[1]s
Suite: %[2]s
Codename: %[2]s
Date: %s
Architectures: %s
Components: main
Acquire-By-Hash: yes
SHA256:
`, origin, suite, date.UTC().Format(time.RFC1123), strings.Join(arches, " "))
	for _, file := range indexes {
		text = fmt.Appendf(text, " %s %d %s\n", file.SHA256, file.Size, file.Path)
	}
	return text
}

// ParseRelease returns the indexes that a Release file lists.
func ParseRelease(text []byte) ([]Blob, error) {
	fields, err := deb.ParseParagraph(string(text))
	if err != nil {
		return nil, err
	}
	var indexes []Blob
	for line := range strings.Lines(strings.TrimSpace(fields.Get("SHA256"))) {
		var file Blob
		if _, err := fmt.Sscan(line, &file.SHA256, &file.Size, &file.Path); err != nil {
			return nil, fmt.Errorf("%q is not a hash, a size and a path", line)
		}
		indexes = append(indexes, file)
	}
	return indexes, nil
}
