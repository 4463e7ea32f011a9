package cli

import (
	"io"
	"os"

	"golang.org/x/term"

	"gdrstack/pipeline/internal/report"
)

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
