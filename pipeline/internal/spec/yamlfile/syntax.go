package yamlfile

import (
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
func (p *parser) explainSyntax(text string, err error) *diag.Error {
	pos, message := fileStart(p.name), err.Error()
	if match := syntaxError.FindStringSubmatch(message); match != nil {
		line, _ := strconv.Atoi(match[1])
		pos.Line, message = max(line, 1), match[2]
	}
	if strings.HasPrefix(message, "exceeded max depth") {
		return diag.At(pos, tooDeep, maxDepth)
	}
	lines := strings.SplitAfter(text, "\n")
	pos.Line = firstBadLine(text, lines, min(pos.Line, len(lines)), err)
	line := lines[pos.Line-1]
	content := strings.TrimLeft(line, " \t")
	if anchor, ok := strings.CutPrefix(message, "unknown anchor '"); ok {
		anchor, _, _ = strings.Cut(anchor, "'")
		pos.Column = max(strings.Index(line, "*"+anchor), 0) + 1
		what := "anchor &" + anchor
		if p.secret {
			what = "anchor" // The alias may be a password that starts with *.
		}
		return diag.At(pos, "no %s comes before this alias", what).WithFix("define it above, or put quotes around a value that starts with *")
	}
	if tab := strings.IndexByte(line[:len(line)-len(content)], '\t'); tab >= 0 {
		pos.Column = tab + 1
		return diag.At(pos, "this line is indented with a tab").WithFix("indent with spaces")
	}
	if strings.HasPrefix(content, "```") {
		return diag.At(pos, "this line is a Markdown code fence, not YAML").WithFix("remove it, and the one that closes it")
	}
	return diag.At(pos, "bad YAML: %s", message).
		WithFix("check this line's indentation and brackets, and put quotes around a value that holds : or #")
}

// firstBadLine parses longer and longer starts of a file until the error appears.
// yaml.v3 names only the start of the enclosing block, or the line before it,
// and keeps the real place in a private field.
func firstBadLine(text string, lines []string, blamed int, want error) int {
	end, parsed := 0, 0
	for i, line := range lines {
		if end += len(line); i+1 < blamed {
			continue
		}
		if parsed += end; parsed > MaxBytes {
			break
		}
		if err := firstError(text[:end]); err != nil && err.Error() == want.Error() {
			return i + 1
		}
	}
	return blamed
}

func firstError(text string) error {
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		if err := decoder.Decode(new(yaml.Node)); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}
