package pkgver

import (
	"cmp"
	"strings"
)

// CompareRPM returns -1, 0 or 1 as rpm orders two [epoch:]version[-release] strings.
func CompareRPM(a, b string) int { return compareParts(a, b, compareRPMPart) }

// rpmSegment is what comes next in a version. The kinds are listed oldest first.
type rpmSegment int

const (
	tilde rpmSegment = iota
	end
	caret
	letters
	digits
)

func compareRPMPart(a, b string) int {
	for {
		kindA, textA, restA := nextRPMSegment(a)
		kindB, textB, restB := nextRPMSegment(b)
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

func nextRPMSegment(version string) (kind rpmSegment, text, rest string) {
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
