package yamlfile

import (
	"regexp"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"gdrstack/pipeline/internal/base/diag"
)

// Text pasted from a web page has no-break spaces where YAML needs spaces, but
// one inside a script or a quoted value may be meant. So a file that has any is
// parsed twice. The first pass reads them all as spaces, which shows where the
// values are. The second has them back inside the values.

const nbsp = '\u00A0'

func plainSpaces(text string) string { return strings.ReplaceAll(text, string(nbsp), " ") }

// A place is a node's line and column, which are the same in both passes.
type place struct{ line, column int }

// A restorer puts no-break spaces back inside values.
type restorer struct {
	// spaced is the text of the first pass. It has a rune for each of original's.
	original, spaced []rune
	lineStarts       []int
	// restored gives the value that holds each offset that was put back.
	restored map[int]place
}

// restoreInValues returns the text for the second pass. ambiguous gives, for a
// value, its first no-break space on a line that was evidently pasted.
func restoreInValues(name, text string, root *yaml.Node) (second string, ambiguous map[place]diag.Pos) {
	r := &restorer{original: []rune(text + "\n"), spaced: []rune(plainSpaces(text) + "\n"), lineStarts: []int{0}, restored: map[int]place{}}
	for offset, c := range r.original {
		if c == '\n' {
			r.lineStarts = append(r.lineStarts, offset+1)
		}
	}
	r.walk(root)

	ambiguous = map[place]diag.Pos{}
	for i, start := range r.lineStarts[:len(r.lineStarts)-1] {
		end := r.lineStarts[i+1]
		// The line uses no-break spaces for YAML's own spaces, and has no others.
		pasted := !slices.Contains(r.original[start:end], ' ') && r.hasUnrestored(start, end)
		for offset := start; offset < end; offset++ {
			value, restored := r.restored[offset]
			if !restored {
				continue
			}
			r.spaced[offset] = nbsp
			if _, known := ambiguous[value]; pasted && !known {
				ambiguous[value] = diag.Pos{File: name, Line: i + 1, Column: offset - start + 1}
			}
		}
	}
	return string(r.spaced[:len(r.spaced)-1]), ambiguous
}

func (r *restorer) hasUnrestored(start, end int) bool {
	for offset := start; offset < end; offset++ {
		if _, restored := r.restored[offset]; r.original[offset] == nbsp && !restored {
			return true
		}
	}
	return false
}

func (r *restorer) walk(node *yaml.Node) {
	for _, child := range node.Content {
		r.walk(child)
	}
	if node.Kind != yaml.ScalarNode || !strings.Contains(node.Value, " ") {
		return
	}
	value := place{node.Line, node.Column}
	start := r.skipProperties(r.lineStarts[node.Line-1] + node.Column - 1)
	switch {
	case node.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0:
		r.restoreBlock(value, r.endOfLine(start)+1, node.Value)
	case node.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0:
		r.restoreQuoted(value, start)
	default:
		r.restoreInline(value, start, r.endOfText(start, node.Value))
	}
}

// skipProperties passes over a node's anchor and tag, and the comments after them.
func (r *restorer) skipProperties(offset int) int {
	for offset < len(r.spaced)-1 {
		switch c := r.spaced[offset]; {
		case c == '&' || c == '!':
			offset += slices.IndexFunc(r.spaced[offset:], isBlank)
		case c == '#':
			offset = r.endOfLine(offset)
		case isBlank(c):
			offset++
		default:
			return offset
		}
	}
	return offset
}

func isBlank(c rune) bool { return c == ' ' || c == '\t' || c == '\n' }

func (r *restorer) endOfLine(offset int) int { return offset + slices.Index(r.spaced[offset:], '\n') }

// restoreQuoted leaves out a no-break space after a backslash, which YAML can read only as a space.
func (r *restorer) restoreQuoted(value place, start int) {
	var escaped []int
	quote, end := r.spaced[start], start+1
	for ; end < len(r.spaced)-1; end++ {
		c := r.spaced[end]
		if quote == '"' && c == '\\' || quote == '\'' && c == quote && r.spaced[end+1] == quote {
			end++
			escaped = append(escaped, end)
		} else if c == quote {
			r.restoreInline(value, start, end+1)
			break
		}
	}
	for _, offset := range escaped {
		delete(r.restored, offset)
	}
}

// endOfText finds the end of an unquoted value. It has no escapes, so it
// differs from its source only in blanks.
func (r *restorer) endOfText(offset int, value string) int {
	for _, c := range value {
		if !isBlank(c) {
			offset += slices.Index(r.spaced[offset:], c) + 1
		}
	}
	return offset
}

// restoreInline leaves out the blanks around line ends, which YAML drops.
func (r *restorer) restoreInline(value place, start, end int) {
	for start < end {
		last := start
		for last < end && r.spaced[last] != '\n' {
			last++
		}
		next := last + 1
		for start < last && isBlank(r.spaced[start]) {
			start++
		}
		for start < last && isBlank(r.spaced[last-1]) {
			last--
		}
		r.restore(value, start, last)
		start = next
	}
}

var firstIndent = regexp.MustCompile(`(?m)^( *)[^ \n]`)

// restoreBlock leaves out the block's own indentation. On a line that has a
// no-break space there, the deeper indentation was pasted too.
func (r *restorer) restoreBlock(value place, start int, text string) {
	inValue := firstIndent.FindStringSubmatch(text)
	if inValue == nil {
		return
	}
	end := r.endOfText(start, text)
	inSource := firstIndent.FindStringSubmatch(string(r.spaced[start:end]))
	if inSource == nil {
		return
	}
	indent := max(len(inSource[1])-len(inValue[1]), 0)
	for start < end {
		last := r.endOfLine(start)
		first := min(start+indent, last)
		if slices.Contains(r.original[start:first], nbsp) {
			for r.spaced[first] == ' ' {
				first++
			}
		}
		r.restore(value, first, last)
		start = last + 1
	}
}

func (r *restorer) restore(value place, start, end int) {
	for offset := start; offset < end; offset++ {
		if r.original[offset] == nbsp {
			r.restored[offset] = value
		}
	}
}

// respaceCommand returns shell that turns all of a file's no-break spaces into spaces.
func respaceCommand(name string, data []byte) string {
	command := rewriteCommand(name, `LC_ALL=C sed "s/$(printf '\302\240')/ /g"`)
	if _, iconvName := markedUTF16(data); iconvName != "" {
		return convertCommand(name, iconvName) + " && " + command
	}
	return command
}
