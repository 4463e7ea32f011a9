package yamlfile

import (
	"bytes"
	"regexp"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

	"gdrstack/pipeline/internal/base/diag"
)

// unreadable stands for what is not text. It may stay in a comment, and is refused in a value.
const unreadable = utf8.RuneError

// cleanText returns a file as UTF-8 with \n line ends, and with nothing in it
// that the YAML parser would refuse, or take for a line end, inside a comment.
func cleanText(name string, data []byte) ([]byte, *diag.Error) {
	pos := diag.Pos{File: name, Line: 1, Column: 1}
	if wide := wideEncoding(data); wide != nil {
		var err error
		if data, err = wide.NewDecoder().Bytes(data); err != nil {
			return nil, diag.At(pos, "cannot read the text: %v", err).WithFix("save the file as UTF-8")
		}
	}
	data = bytes.ReplaceAll(bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n"))
	text := make([]byte, 0, len(data))
	for _, r := range string(bytes.TrimRight(data, "\x1a")) { // old Windows tools end a file with ^Z
		switch {
		case r == 0:
			return nil, diag.At(pos, "the file holds a zero byte, so it is not text").WithFix("name a YAML file, saved as UTF-8")
		case r == '\uFEFF' && pos.Column == 1: // also where files were joined
			continue
		case r == '\u00A0': // as in text pasted from a web page
			r = ' '
		case r < ' ' && r != '\t' && r != '\n', r >= 0x7F && r < 0xA0, r == '\u2028', r == '\u2029', r == '\uFEFF', r == 0xFFFE, r == 0xFFFF:
			r = unreadable
		}
		text = utf8.AppendRune(text, r)
		if pos.Column++; r == '\n' {
			pos.Line, pos.Column = pos.Line+1, 1
		}
	}
	text = tabbedBlank.ReplaceAll(text, []byte("$1"))
	return newerDirective.ReplaceAll(text, []byte("%YAML 1.1")), nil
}

// The parser refuses these, although they mean nothing: a tab before a comment
// or on an empty line, and the current YAML version.
var (
	tabbedBlank    = regexp.MustCompile(`(?m)^\t[ \t]*(#|$)`)
	newerDirective = regexp.MustCompile(`(?m)^%YAML 1\.2`)
)

// wideEncoding tells UTF-16 and UTF-32 by their mark or, as YAML says, by the zeros around a first ASCII character.
func wideEncoding(data []byte) encoding.Encoding {
	if len(data) < 4 {
		data = append(bytes.Clone(data), "...."...)
	}
	switch head := string(data[:4]); {
	case head == "\x00\x00\xFE\xFF" || head[:3] == "\x00\x00\x00":
		return utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM)
	case head == "\xFF\xFE\x00\x00" || head[1:] == "\x00\x00\x00":
		return utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM)
	case head[:2] == "\xFE\xFF" || head[0] == 0:
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	case head[:2] == "\xFF\xFE" || head[1] == 0:
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	}
	return nil
}
