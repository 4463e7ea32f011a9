package rpm

import (
	"cmp"
	"strings"

	"gdrstack/pipeline/internal/pkgfmt/model"
)

// Compare returns -1, 0 or 1 as rpm orders two [epoch:]version[-release] strings.
// rpmutils.Vercmp does not know the caret, and takes 1^1 for the same version as 1.1.
func Compare(a, b string) int {
	epochA, versionA, releaseA := model.SplitVersion(a)
	epochB, versionB, releaseB := model.SplitVersion(b)
	return cmp.Or(compareNumbers(epochA, epochB), comparePart(versionA, versionB), comparePart(releaseA, releaseB))
}

// A segment is what comes next in a version. The kinds are listed oldest first.
type segment int

const (
	tilde segment = iota
	end
	caret
	letters
	digits
)

func comparePart(a, b string) int {
	for {
		kindA, textA, restA := nextSegment(a)
		kindB, textB, restB := nextSegment(b)
		order := cmp.Compare(kindA, kindB)
		switch {
		case order != 0 || kindA == end:
			return order
		case kindA == digits:
			order = compareNumbers(textA, textB)
		case kindA == letters:
			order = strings.Compare(textA, textB)
		}
		if order != 0 {
			return order
		}
		a, b = restA, restB
	}
}

func nextSegment(version string) (kind segment, text, rest string) {
	_, version = span(version, func(c byte) bool { return !isDigit(c) && !isLetter(c) && c != '~' && c != '^' })
	switch {
	case version == "":
		return end, "", ""
	case version[0] == '~':
		return tilde, "", version[1:]
	case version[0] == '^':
		return caret, "", version[1:]
	case isDigit(version[0]):
		text, rest = span(version, isDigit)
		return digits, text, rest
	}
	text, rest = span(version, isLetter)
	return letters, text, rest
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
