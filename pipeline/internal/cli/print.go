package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"
	"unicode/utf8"

	"golang.org/x/term"

	"gdrstack/pipeline/internal/report"
)

// show writes a command's result: as JSON under --json, else through text.
func show[T any](a *program, result T, text func(w io.Writer)) error {
	if !a.json {
		text(a.stdout)
		return nil
	}
	return a.printJSON(result)
}

func (a *program) printJSON(result any) error {
	encoder := json.NewEncoder(a.stdout)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(result)
}

// showRows is show with the text's tab-separated columns lined up.
func showRows[T any](a *program, result T, rows func(w io.Writer)) error {
	return show(a, result, func(w io.Writer) {
		table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
		rows(table)
		table.Flush()
	})
}

// notice writes a line of progress or a warning.
func (a *program) notice(line string) { fmt.Fprintln(a.stderr, line) }

// suggest names the usual next step. It is for people, so it stays out of stdout and of runs with --json.
func (a *program) suggest(format string, args ...any) {
	if !a.json {
		a.notice("next: " + fmt.Sprintf(format, args...))
	}
}

// printTable aligns columns by their plain text, and then lets paint, if any, color them.
func printTable(w io.Writer, rows [][]string, paint func(string) string) {
	var widths []int
	for _, row := range rows {
		for i, text := range row {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], utf8.RuneCountInString(text))
		}
	}
	for _, row := range rows {
		var line strings.Builder
		for i, text := range row {
			gap := strings.Repeat(" ", widths[i]-utf8.RuneCountInString(text)+2)
			if paint != nil {
				text = paint(text)
			}
			line.WriteString(text + gap)
		}
		fmt.Fprintln(w, strings.TrimRight(line.String(), " "))
	}
}

func orDash(text string) string {
	if text == "" {
		return "-"
	}
	return text
}

// A palette colors words, or leaves them plain when it is false.
type palette bool

func paletteFor(w io.Writer) palette {
	file, ok := w.(*os.File)
	return choosePalette(ok && term.IsTerminal(int(file.Fd())), os.Getenv)
}

func choosePalette(terminal bool, getenv func(string) string) palette {
	return palette(terminal && getenv("NO_COLOR") == "" && getenv("TERM") != "dumb")
}

var statusColors = map[string]string{
	report.StateOK: "32", report.StateWarning: "33", report.StatePartly: "31", report.StateRefused: "31", "failed": "31",
}

func (p palette) status(word string) string {
	if color := statusColors[word]; bool(p) && color != "" {
		return "\x1b[" + color + "m" + word + "\x1b[0m"
	}
	return word
}
