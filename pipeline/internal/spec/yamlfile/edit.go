package yamlfile

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"gdrstack/pipeline/internal/base/diag"
)

// A Change adds values after the scalar at a place, or replaces it with them. The
// scalar must be in a list or be a list's one item, and the values must need no quotes.
type Change struct {
	At      diag.Pos
	Values  []string
	Replace bool
}

// Edit returns a file with the changes made, at most one for each place. Every
// other byte stays, so comments, layout, line ends and the encoding do.
func Edit(name string, data []byte, changes []Change) ([]byte, error) {
	root, bad := Parse(name, data)
	if bad != nil {
		return nil, bad
	}
	text := string(data)
	utf16, _ := markedUTF16(data)
	if utf16 != nil {
		text, _ = utf16.NewDecoder().String(text) // Parse has decoded it once already.
		if again, err := utf16.NewEncoder().Bytes([]byte(text)); err != nil || !bytes.Equal(again, data) {
			return nil, diag.At(diag.Pos{File: name}, "the file holds broken characters, which an edit would change").WithFix("save it as UTF-8")
		}
	}
	var splices []splice
	for _, change := range changes {
		made, ok := spliceFor(text, root, change)
		if !ok {
			return nil, diag.At(change.At, "cannot edit this value").WithFix("write it on one line, plainly or in quotes")
		}
		splices = append(splices, made)
	}
	slices.SortFunc(splices, func(a, b splice) int { return cmp.Compare(b.start, a.start) })
	for _, s := range splices {
		text = text[:s.start] + s.text + text[s.end:]
	}
	if utf16 != nil {
		return utf16.NewEncoder().Bytes([]byte(text))
	}
	return []byte(text), nil
}

// A splice replaces the bytes from start to end.
type splice struct {
	start, end int
	text       string
}

var (
	// A node's place is that of its anchor or tag, if it has one.
	nodeProperties = regexp.MustCompile(`^(?:[&!]\S*(?:[\s\x{A0}]+(?:#[^\r\n]*)?)+)*`)
	blockEntry     = regexp.MustCompile(`^[ \x{A0}]*-[ \t\x{A0}]+$`)
)

func spliceFor(text string, root *yaml.Node, change Change) (splice, bool) {
	node, parent := findScalar(root, change.At)
	if node == nil {
		return splice{}, false
	}
	quote := ""
	if node.Style&yaml.DoubleQuotedStyle != 0 {
		quote = `"`
	} else if node.Style&yaml.SingleQuotedStyle != 0 {
		quote = `'`
	}
	old := quote + node.Value + quote
	start := offsetOf(text, change.At)
	start += len(nodeProperties.FindString(text[start:]))
	if !strings.HasPrefix(text[start:], old) {
		return splice{}, false
	}
	end := start + len(old)

	var values []string
	if !change.Replace {
		values = append(values, old)
	}
	for _, value := range change.Values {
		values = append(values, quote+value+quote)
	}
	// An anchored scalar becomes a list of its own, so that its aliases get the new values too.
	isEntry := parent.Kind == yaml.SequenceNode && node.Anchor == ""
	lead := text[strings.LastIndexAny(text[:start], "\r\n")+1 : start]
	switch {
	case len(values) == 1, isEntry && parent.Style&yaml.FlowStyle != 0:
		return splice{start, end, strings.Join(values, ", ")}, true
	case isEntry && blockEntry.MatchString(lead):
		// A comment on the line stays with its value.
		rest := text[end : end+strings.IndexAny(text[end:]+"\n", "\r\n\x1a")]
		values[0] += rest
		return splice{start, end + len(rest), strings.Join(values, cmp.Or(lineEnd.FindString(text), "\n")+lead)}, true
	}
	return splice{start, end, "[" + strings.Join(values, ", ") + "]"}, true
}

func findScalar(node *yaml.Node, at diag.Pos) (scalar, parent *yaml.Node) {
	for _, child := range node.Content {
		if child.Kind == yaml.ScalarNode && child.Line == at.Line && child.Column == at.Column {
			return child, node
		}
		if scalar, parent = findScalar(child, at); scalar != nil {
			return scalar, parent
		}
	}
	return nil, nil
}

// offsetOf counts lines and columns as Parse does.
func offsetOf(text string, at diag.Pos) int {
	line, column := 1, 1
	for offset, r := range text {
		switch {
		case r == '\uFEFF' && column == 1, r == '\r' && strings.HasPrefix(text[offset:], "\r\n"):
		case line == at.Line && column == at.Column:
			return offset
		case r == '\n' || r == '\r':
			line, column = line+1, 1
		default:
			column++
		}
	}
	return len(text)
}
