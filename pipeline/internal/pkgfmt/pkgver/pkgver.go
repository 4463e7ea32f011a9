// Package pkgver orders package versions as rpm and dpkg do.
package pkgver

import (
	"cmp"
	"strings"
)

// Split takes [epoch:]version[-release] apart. A missing part is empty.
func Split(text string) (epoch, version, release string) {
	version = text
	if digits, rest := span(text, isDigit); strings.HasPrefix(rest, ":") {
		epoch, version = digits, rest[1:]
	}
	if dash := strings.LastIndexByte(version, '-'); dash >= 0 {
		version, release = version[:dash], version[dash+1:]
	}
	return epoch, version, release
}

// compareParts compares epochs as numbers, then versions and releases by part.
func compareParts(a, b string, part func(a, b string) int) int {
	epochA, versionA, releaseA := Split(a)
	epochB, versionB, releaseB := Split(b)
	return cmp.Or(compareNumbers(epochA, epochB), part(versionA, versionB), part(releaseA, releaseB))
}

// compareNumbers compares runs of digits of any length. An empty run is zero.
func compareNumbers(a, b string) int {
	a, b = strings.TrimLeft(a, "0"), strings.TrimLeft(b, "0")
	return cmp.Or(cmp.Compare(len(a), len(b)), strings.Compare(a, b))
}

// span splits text after its leading bytes that match.
func span(text string, matches func(byte) bool) (head, rest string) {
	n := 0
	for n < len(text) && matches(text[n]) {
		n++
	}
	return text[:n], text[n:]
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isLetter(c byte) bool { return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' }
