package diag

import (
	"fmt"
	"strings"
)

// WithFix adds the next step to an error of any kind, and leaves its exit code as it is. Nil stays nil.
func WithFix(err error, format string, args ...any) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w%s", err, FixLine(fmt.Sprintf(format, args...)))
}

// FixLine returns the line that gives the next step, to follow a message.
func FixLine(fix string) string { return "\n  fix: " + fix }

// Some returns the first items, and "and N more" in place of the rest.
func Some(items []string, shown int) []string {
	if len(items) <= shown {
		return items
	}
	return append(items[:shown:shown], fmt.Sprintf("and %d more", len(items)-shown))
}

// SomeInLine is Some as one phrase: "a, b and 3 more".
func SomeInLine(items []string, shown int) string {
	if len(items) <= shown {
		return strings.Join(items, ", ")
	}
	return strings.Join(items[:shown], ", ") + " " + Some(items, shown)[shown]
}

// Below returns lines that are indented, to follow a message.
func Below(lines []string) string { return "\n    " + strings.Join(lines, "\n    ") }
