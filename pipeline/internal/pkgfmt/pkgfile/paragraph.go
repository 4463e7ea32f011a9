package pkgfile

import (
	"fmt"
	"strings"
)

// A Field is one field of a Debian control file. Value keeps the line breaks
// and indentation of its continuation lines.
type Field struct{ Name, Value string }

// A Paragraph is a list of fields, as in control, Packages and Release files.
type Paragraph []Field

// ParseParagraph parses text that holds exactly one paragraph.
func ParseParagraph(text string) (Paragraph, error) {
	var fields Paragraph
	var lines [][]string
	seen := map[string]bool{}
	for line := range strings.SplitSeq(strings.TrimSpace(text), "\n") {
		name, value, hasColon := strings.Cut(line, ":")
		switch {
		case strings.TrimSpace(line) == "" || strings.ContainsRune(line, 0):
			return nil, fmt.Errorf("an empty or binary line follows %d fields", len(fields))
		case line[0] == ' ' || line[0] == '\t':
			lines[len(lines)-1] = append(lines[len(lines)-1], line)
		case line[0] == '#':
		case !hasColon || name == "" || name[0] == '-' || strings.ContainsFunc(name, func(r rune) bool { return r <= ' ' || r > '~' }):
			return nil, fmt.Errorf("%q is not a field", line)
		case seen[strings.ToLower(name)]:
			return nil, fmt.Errorf("the field %s is there twice", name)
		default:
			seen[strings.ToLower(name)] = true
			fields, lines = append(fields, Field{Name: name}), append(lines, []string{strings.TrimLeft(value, " \t")})
		}
		if len(fields) == 0 {
			return nil, fmt.Errorf("%q is not a field", line)
		}
	}
	for i := range fields {
		fields[i].Value = strings.TrimRight(strings.Join(lines[i], "\n"), " \t\r")
	}
	return fields, nil
}

// Get returns a field's value, or "". Case does not matter in the name.
func (p Paragraph) Get(name string) string {
	for _, field := range p {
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
