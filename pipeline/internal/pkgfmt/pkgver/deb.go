package pkgver

import "cmp"

// CompareDeb returns -1, 0 or 1 as dpkg orders two [epoch:]version[-revision] strings.
func CompareDeb(a, b string) int { return compareParts(a, b, compareDebPart) }

func compareDebPart(a, b string) int {
	notDigit := func(c byte) bool { return !isDigit(c) }
	for a != "" || b != "" {
		var runA, runB string
		runA, a = span(a, notDigit)
		runB, b = span(b, notDigit)
		for i := range max(len(runA), len(runB)) {
			if order := cmp.Compare(debWeight(runA, i), debWeight(runB, i)); order != 0 {
				return order
			}
		}
		runA, a = span(a, isDigit)
		runB, b = span(b, isDigit)
		if order := compareNumbers(runA, runB); order != 0 {
			return order
		}
	}
	return 0
}

// debWeight puts a tilde first, then the end of the run, letters, and all else.
func debWeight(run string, i int) int {
	switch {
	case i >= len(run):
		return 0
	case run[i] == '~':
		return -1
	case isLetter(run[i]):
		return int(run[i])
	}
	return int(run[i]) + 256
}
