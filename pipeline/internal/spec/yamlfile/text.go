package yamlfile

import (
	"bytes"
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
	"golang.org/x/text/transform"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/base/shell"
)

// unreadable replaces what is not text. It is allowed in a comment, and refused in a value.
const unreadable = utf8.RuneError

const saveAsUTF8 = "save the file as UTF-8"

// UTF8 decodes a file that Decode does not read, such as the lock. It cannot
// tell comments from values, so it refuses a broken character anywhere.
func UTF8(name string, data []byte) ([]byte, error) {
	text, err := decodeText(name, data)
	if err != nil {
		return nil, err
	}
	if i := strings.IndexRune(text, unreadable); i >= 0 {
		return nil, diag.At(posAt(name, text, i), "this character is not UTF-8 text").WithFix(saveAsUTF8)
	}
	return []byte(text), nil
}

// decodeText reads UTF-8, or UTF-16 with a byte order mark. Lines end in \n in the result.
func decodeText(name string, data []byte) (string, *diag.Error) {
	decoded, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return "", diag.At(fileStart(name), "cannot read the text: %v", err).WithFix(saveAsUTF8)
	}
	text := lineEnd.ReplaceAllString(string(decoded), "\n")
	if i := strings.IndexByte(text, 0); i >= 0 {
		return "", explainZeroByte(posAt(name, text, i), data)
	}
	return text, nil
}

var lineEnd = regexp.MustCompile(`\r\n|\r|\n`)

// unsupported are the encodings that YAML allows and decodeText does not read.
var unsupported = []struct {
	description, iconvName string
	encoding               encoding.Encoding
}{
	{"UTF-32", "UTF-32LE", utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM)},
	{"UTF-32", "UTF-32BE", utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM)},
	{"UTF-16 with no byte order mark", "UTF-16LE", unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)},
	{"UTF-16 with no byte order mark", "UTF-16BE", unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)},
}

// explainZeroByte offers a conversion only if it would bring out the "format"
// key that all our files have, so that the advice never ruins another kind of file.
func explainZeroByte(pos diag.Pos, data []byte) *diag.Error {
	for _, candidate := range unsupported {
		text, err := candidate.encoding.NewDecoder().Bytes(data)
		if err == nil && bytes.Contains(text, []byte("format")) && bytes.IndexByte(text, 0) < 0 {
			return diag.At(fileStart(pos.File), "the file is %s; gdrstack reads UTF-8, and UTF-16 with a mark", candidate.description).
				WithFix("run: %s", convertCommand(pos.File, candidate.iconvName))
		}
	}
	return diag.At(pos, "the file holds a zero byte, so it is not text").WithFix("name a YAML file, saved as UTF-8")
}

func convertCommand(name, iconvName string) string {
	return rewriteCommand(name, "iconv -f "+iconvName+" -t UTF-8")
}

// rewriteCommand returns shell that passes a file through a filter. It writes
// into the file only if the filter succeeds, and keeps its mode, owner and links.
func rewriteCommand(name, filter string) string {
	file := shell.Quote(name)
	return `t=$(mktemp) && ` + filter + ` <` + file + ` >"$t" && cat "$t" >` + file + ` && rm "$t"`
}

// markedUTF16 returns the encoding that a UTF-16 byte order mark names, and
// its name for iconv. It is for writing a file back; the mark counts as text.
func markedUTF16(data []byte) (utf16 encoding.Encoding, iconvName string) {
	switch {
	case bytes.HasPrefix(data, []byte("\xFF\xFE")):
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), "UTF-16LE"
	case bytes.HasPrefix(data, []byte("\xFE\xFF")):
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM), "UTF-16BE"
	}
	return nil, ""
}

// These are harmless, but yaml.v3 refuses them. None can be part of a value.
var (
	// Files that were joined have a byte order mark at the start of a later line.
	markAtLineStart = regexp.MustCompile(`(?m)^\x{FEFF}+`)
	// A tab before a comment, or on an empty line.
	tabbedBlank = regexp.MustCompile(`(?m)^\t[ \t\x{A0}]*(#|$)`)
	// The directive for the current YAML version, if a document follows it.
	yaml12 = regexp.MustCompile(`(?m)^%YAML[ \x{A0}]1\.2(.*\n(?:[ \t\x{A0}]*(?:#.*)?\n|%.*\n)*---)`)
)

// forParser removes what yaml.v3 would refuse for no good reason. No value moves.
func forParser(text string) string {
	text = strings.TrimRight(text, "\x1a") // Old Windows tools end a file with ^Z.
	text = markAtLineStart.ReplaceAllString(text, "")
	text = strings.Map(replaceUnprintable, text)
	text = tabbedBlank.ReplaceAllString(text, "$1")
	return yaml12.ReplaceAllString(text, "%YAML 1.1$1")
}

// replaceUnprintable hides the characters that the parser refuses, or takes
// for a line end, even in a comment. strings.Map does the same for bad bytes.
func replaceUnprintable(r rune) rune {
	switch {
	case r < ' ' && r != '\t' && r != '\n', r >= 0x7F && r < 0xA0:
		return unreadable
	case r == '\u2028', r == '\u2029', r == '\uFEFF', r == 0xFFFE, r == 0xFFFF:
		return unreadable
	}
	return r
}

func fileStart(name string) diag.Pos { return diag.Pos{File: name, Line: 1, Column: 1} }

// posAt returns the place of a byte offset in text whose lines end in \n.
func posAt(name, text string, offset int) diag.Pos {
	before := text[:offset]
	line := before[strings.LastIndexByte(before, '\n')+1:]
	return diag.Pos{File: name, Line: strings.Count(before, "\n") + 1, Column: utf8.RuneCountInString(line) + 1}
}
