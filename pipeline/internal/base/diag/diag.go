// Package diag holds errors in the user's input: a place, a cause and a next step.
package diag

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Pos is a place in a file. Its zero value is no place.
type Pos struct {
	File   string
	Line   int
	Column int
}

func (p Pos) String() string {
	switch {
	case p.Line == 0:
		return p.File
	case p.Column == 0:
		return fmt.Sprintf("%s:%d", p.File, p.Line)
	}
	return fmt.Sprintf("%s:%d:%d", p.File, p.Line, p.Column)
}

// Error is bad usage or bad input, which ends a command with exit code 2.
type Error struct {
	Pos     Pos
	Message string
	Fix     string
}

// At returns an error at a place.
func At(pos Pos, format string, args ...any) *Error {
	return &Error{Pos: pos, Message: fmt.Sprintf(format, args...)}
}

// Usage returns an error with no place, such as a bad flag.
func Usage(format string, args ...any) *Error {
	return At(Pos{}, format, args...)
}

// WithFix adds the next step.
func (e *Error) WithFix(format string, args ...any) *Error {
	e.Fix = fmt.Sprintf(format, args...)
	return e
}

func (e *Error) Error() string {
	text := e.Message
	if place := e.Pos.String(); place != "" {
		text = place + ": " + text
	}
	if e.Fix != "" {
		text += FixLine(e.Fix)
	}
	return text
}

// IsInput reports whether err is, or wraps, an error in the user's input.
func IsInput(err error) bool {
	var input *Error
	return errors.As(err, &input)
}

// List gathers errors so that the user sees them all at once.
type List []*Error

// Add records an error and returns it, so that a fix can follow.
func (l *List) Add(pos Pos, format string, args ...any) *Error {
	err := At(pos, format, args...)
	*l = append(*l, err)
	return err
}

// Err returns the errors in file order without repeats, or nil.
func (l List) Err() error {
	sorted := slices.Clone(l)
	slices.SortStableFunc(sorted, func(a, b *Error) int {
		return cmp.Or(strings.Compare(a.Pos.File, b.Pos.File), a.Pos.Line-b.Pos.Line, a.Pos.Column-b.Pos.Column)
	})
	seen := map[Error]bool{}
	var errs []error
	for _, err := range sorted {
		if !seen[*err] {
			seen[*err] = true
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}
