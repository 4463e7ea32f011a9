// Package vers orders upstream version text: releases, drivers, kernels, OFED.
// Package versions have their own rules, in pkgfmt/deb and pkgfmt/rpm.
package vers

import (
	"cmp"
	"slices"
	"strings"
)

// Compare orders two versions by their runs of digits and of letters. If one is
// the start of the other it is the older (2.4 before 2.4.1), unless the rest is
// a pre-release (2.4rc1 before 2.4).
func Compare(a, b string) int {
	order, restA, restB := compareShared(a, b)
	if order != 0 {
		return order
	}
	return cmp.Compare(extension(restA), extension(restB))
}

// CompareTo is Compare at the precision of bound: 1.18.1 equals the bound 1.18.
func CompareTo(version, bound string) int {
	order, _, restBound := compareShared(version, bound)
	if order != 0 {
		return order
	}
	// What the version leaves out counts as zero: 2.4 is at the bound 2.4.0.
	for {
		part, rest := next(restBound)
		if part == "" || strings.Trim(part, "0") != "" {
			return -extension(restBound)
		}
		restBound = rest
	}
}

// Sorted returns versions from oldest to newest, each once.
func Sorted(versions []string) []string {
	sorted := slices.Clone(versions)
	// Spellings that compare equal keep one order.
	slices.SortFunc(sorted, func(a, b string) int { return cmp.Or(Compare(a, b), strings.Compare(a, b)) })
	return slices.Compact(sorted)
}

// Head returns the first n parts of a version, as they are written.
func Head(version string, n int) string {
	rest := version
	for ; n > 0 && rest != ""; n-- {
		_, rest = next(rest)
	}
	return version[:len(version)-len(rest)]
}

// Part returns the part at index i, or "".
func Part(version string, i int) string {
	part, rest := next(version)
	for ; i > 0; i-- {
		part, rest = next(rest)
	}
	return part
}

// Base leaves off an upstream release suffix: 3.0.6-4 gives 3.0.6.
func Base(version string) string {
	if base, suffix, _ := strings.Cut(version, "-"); suffix != "" && isDigit(suffix[0]) {
		return base
	}
	return version
}

func compareShared(a, b string) (order int, restA, restB string) {
	for {
		partA, afterA := next(a)
		partB, afterB := next(b)
		if partA == "" || partB == "" {
			return 0, a, b
		}
		if order := comparePart(partA, partB); order != 0 {
			return order, "", ""
		}
		a, b = afterA, afterB
	}
}

func comparePart(a, b string) int {
	if order := cmp.Compare(rank(a), rank(b)); order != 0 {
		return order
	}
	if !isDigit(a[0]) {
		return strings.Compare(a, b)
	}
	a, b = strings.TrimLeft(a, "0"), strings.TrimLeft(b, "0")
	return cmp.Or(cmp.Compare(len(a), len(b)), strings.Compare(a, b))
}

func extension(rest string) int {
	part, _ := next(rest)
	return cmp.Compare(rank(part), 0)
}

// rank puts a pre-release below the end of a version, and words below numbers.
func rank(part string) int {
	switch {
	case part == "rc" || part == "alpha" || part == "beta" || part == "pre":
		return -1
	case part == "":
		return 0
	case !isDigit(part[0]):
		return 1
	}
	return 2
}

func next(text string) (part, rest string) {
	start := 0
	for start < len(text) && !isDigit(text[start]) && !isLetter(text[start]) {
		start++
	}
	end := start
	for end < len(text) && (isDigit(text[end]) && isDigit(text[start]) || isLetter(text[end]) && isLetter(text[start])) {
		end++
	}
	return text[start:end], text[end:]
}

func isDigit(c byte) bool  { return '0' <= c && c <= '9' }
func isLetter(c byte) bool { return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' }
