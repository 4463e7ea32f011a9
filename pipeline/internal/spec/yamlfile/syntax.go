package yamlfile

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"

	"gdrstack/pipeline/internal/base/diag"
)

var syntaxError = regexp.MustCompile(`(?s)^yaml: (?:line (\d+): )?(.*)$`)

// explainSyntax gives a parser's error its place and, for common slips, its cause.
func explainSyntax(name string, data []byte, err error) *diag.Error {
	pos, message := diag.Pos{File: name, Line: 1, Column: 1}, err.Error()
	if match := syntaxError.FindStringSubmatch(message); match != nil {
		line, _ := strconv.Atoi(match[1])
		pos.Line, message = max(line, 1), match[2]
	}
	if strings.HasPrefix(message, "exceeded max depth") {
		return diag.At(pos, tooDeep, maxDepth)
	}
	lines := strings.SplitAfter(string(data), "\n")
	pos.Line = firstBadLine(data, lines, min(pos.Line, len(lines)), err)
	line := lines[pos.Line-1]
	content := strings.TrimLeft(line, " \t")
	if anchor, ok := strings.CutPrefix(message, "unknown anchor '"); ok {
		anchor, _, _ = strings.Cut(anchor, "'")
		pos.Column = max(strings.Index(line, "*"+anchor), 0) + 1
		return diag.At(pos, "no anchor &%s comes before this alias", anchor).WithFix("define it above, or put quotes around a value that starts with *")
	}
	if tab := strings.IndexByte(line[:len(line)-len(content)], '\t'); tab >= 0 {
		pos.Column = tab + 1
		return diag.At(pos, "this line is indented with a tab").WithFix("indent with spaces")
	}
	if strings.HasPrefix(content, "```") {
		return diag.At(pos, "this line is a Markdown code fence, not YAML").WithFix("remove it, and the one that closes it")
	}
	return diag.At(pos, "bad YAML: %s", message).WithFix("check this line's indentation and brackets, and put quotes around a value that holds : or #")
}

// firstBadLine finds how much of a file it takes to cause an error, since the
// parser blames the start of the enclosing block, or the line before it.
func firstBadLine(data []byte, lines []string, blamed int, want error) int {
	end, parsed := 0, 0
	for i, line := range lines {
		if end += len(line); i+1 < blamed {
			continue
		}
		if parsed += end; parsed > MaxBytes {
			break
		}
		if err := firstError(data[:end]); err != nil && err.Error() == want.Error() {
			return i + 1
		}
	}
	return blamed
}

func firstError(data []byte) error {
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		if err := decoder.Decode(new(yaml.Node)); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}
