package deb

import (
	"bufio"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"
)

// A Field is one field of a Debian control file. Value keeps the line breaks
// and indentation of its continuation lines.
type Field struct{ Name, Value string }

// A Paragraph is a list of fields, as in control, Packages and Release files.
//
// A Packages index repeats each deb's fields as they were written, so the parser
// is our own. pault.ag's rewrites continuation lines and minds the case of names.
type Paragraph []Field

const maxLine = 16 << 20

// Paragraphs parses a stream of paragraphs, such as a Packages index, dpkg's
// status or a .sources file. It ends after the first error.
func Paragraphs(in io.Reader) iter.Seq2[Paragraph, error] {
	return func(yield func(Paragraph, error) bool) {
		scanner := bufio.NewScanner(in)
		scanner.Buffer(nil, maxLine)
		var lines []string
		for more := true; more; {
			more = scanner.Scan()
			if line := scanner.Text(); more && !isBlank(line) {
				lines = append(lines, line)
				continue
			}
			fields, err := parseFields(lines)
			if scanner.Err() != nil {
				fields, err = nil, scanner.Err()
			}
			if err != nil {
				yield(nil, err)
				return
			}
			if len(fields) > 0 && !yield(fields, nil) {
				return
			}
			lines = lines[:0]
		}
	}
}

// ParseParagraph parses text that holds exactly one paragraph, with no field in
// it twice. Such a paragraph is safe to copy into an index.
func ParseParagraph(text string) (Paragraph, error) {
	lines := strings.Split(strings.TrimSpace(text), "\n")
	if strings.HasPrefix(lines[0], "#") {
		return nil, fmt.Errorf("%q is not a field", lines[0])
	}
	end := slices.IndexFunc(lines, func(line string) bool { return isBlank(line) || strings.ContainsRune(line, 0) })
	if end >= 0 {
		lines = lines[:end]
	}
	fields, err := parseFields(lines)
	if err != nil {
		return nil, err
	}
	seen := map[string]bool{}
	for _, field := range fields {
		name := strings.ToLower(field.Name)
		if seen[name] {
			return nil, fmt.Errorf("the field %s is there twice", field.Name)
		}
		seen[name] = true
	}
	if end >= 0 {
		return nil, fmt.Errorf("an empty or binary line follows %d fields", len(fields))
	}
	return fields, nil
}

func isBlank(line string) bool { return strings.TrimSpace(line) == "" }

// parseFields parses lines of which none is blank. It overwrites the slice.
func parseFields(lines []string) (Paragraph, error) {
	lines = slices.DeleteFunc(lines, func(line string) bool { return line[0] == '#' })
	var fields Paragraph
	for len(lines) > 0 {
		name, value, hasColon := strings.Cut(lines[0], ":")
		if !hasColon || name == "" || name[0] == '-' || strings.ContainsFunc(name, func(r rune) bool { return r <= ' ' || r > '~' }) {
			return nil, fmt.Errorf("%q is not a field", lines[0])
		}
		end := 1
		for end < len(lines) && (lines[end][0] == ' ' || lines[end][0] == '\t') {
			end++
		}
		lines[0] = strings.TrimLeft(value, " \t")
		fields = append(fields, Field{name, strings.TrimRight(strings.Join(lines[:end], "\n"), " \t\r")})
		lines = lines[end:]
	}
	return fields, nil
}

// Get returns a field's value, or "". Case does not matter in the name. Of a
// field that is there twice, the last counts, as in apt.
func (p Paragraph) Get(name string) string {
	for _, field := range slices.Backward(p) {
		if strings.EqualFold(field.Name, name) {
			return field.Value
		}
	}
	return ""
}

// String returns the fields as text, with no empty line after them.
func (p Paragraph) String() string {
	var text strings.Builder
	for _, field := range p {
		separator := ": "
		if field.Value == "" || field.Value[0] == '\n' {
			separator = ":"
		}
		text.WriteString(field.Name + separator + field.Value + "\n")
	}
	return text.String()
}
