package report

import (
	"io"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

const (
	// consoleBytes is how much of a console's end the page and the JUnit file hold.
	consoleBytes = 64 << 10
	// consolesHeld bounds their size for a large matrix. Guests that failed come first.
	consolesHeld = 50
)

// A verifyView is the last verify, arranged for people.
type verifyView struct {
	*Verify
	// Earlier says that it tested the packages of an earlier build.
	Earlier bool
	Nodes   []*nodeView
	Guests  []*guestView
}

// A nodeView holds the checks on one kind of node.
type nodeView struct {
	Name   string
	Checks []checkView
}

type checkView struct {
	Check
	Guest *guestView
}

// A guestView is a console log.
type guestView struct {
	Path, Anchor string
	Failed       bool
	// Text is the log's end, or says why that is not shown.
	Text string
}

func newVerifyView(r *Report, outDir string) *verifyView {
	if r.Verify == nil {
		return nil
	}
	view := &verifyView{Verify: r.Verify, Earlier: r.Verify.Build != r.Digest()}
	nodes, guests := map[string]*nodeView{}, map[string]*guestView{}
	for _, check := range r.Verify.Results {
		node, guest := nodes[check.Node], guests[check.Console]
		if node == nil {
			node = &nodeView{Name: check.Node}
			view.Nodes, nodes[check.Node] = append(view.Nodes, node), node
		}
		if guest == nil && check.Console != "" {
			guest = &guestView{Path: check.Console, Anchor: "console-" + strconv.Itoa(len(guests))}
			view.Guests, guests[check.Console] = append(view.Guests, guest), guest
		}
		if guest != nil && !check.Passed {
			guest.Failed = true
		}
		node.Checks = append(node.Checks, checkView{check, guest})
	}
	view.Guests = failedFirst(view.Guests, func(guest *guestView) bool { return guest.Failed })
	for i, guest := range view.Guests {
		if guest.Text = "(see the file)"; i < consolesHeld {
			guest.Text = readConsole(outDir, guest.Path)
		}
	}
	return view
}

func failedFirst[T any](list []T, failed func(T) bool) []T {
	others := slices.DeleteFunc(slices.Clone(list), failed)
	return append(slices.DeleteFunc(slices.Clone(list), func(item T) bool { return !failed(item) }), others...)
}

// Command is the command line that was run.
func (v *verifyView) Command() string {
	words := []string{"gdrstack verify"}
	for _, name := range v.Asked.Names() {
		if name == "upgrade" && v.Asked.UpgradeFrom != "" {
			name = "upgrade-from " + v.Asked.UpgradeFrom
		}
		words = append(words, "--"+name)
	}
	if len(v.Asked.Only) > 0 {
		words = append(words, "--only", strings.Join(v.Asked.Only, ","))
	}
	return strings.Join(words, " ")
}

// Took is how long it ran, or "" if it did not finish.
func (v *verifyView) Took() string {
	if v.Finished.IsZero() {
		return ""
	}
	return durationText(v.Finished.Sub(v.Started))
}

// Tallies counts the checks by their state.
func (v *verifyView) Tallies() []tally {
	return []tally{{string(Passed), v.Count(Passed)}, {string(Failed), v.Count(Failed)}, {string(Skipped), v.Count(Skipped)}}
}

// In returns the checks of all nodes that ended in a state.
func (v *verifyView) In(state Status) (checks []checkView) {
	for _, node := range v.Nodes {
		checks = append(checks, node.In(state)...)
	}
	return checks
}

// In returns the checks that ended in a state.
func (n *nodeView) In(state Status) []checkView {
	return slices.DeleteFunc(slices.Clone(n.Checks), func(check checkView) bool { return check.State() != state })
}

// Explanation is the check's detail and its output.
func (c checkView) Explanation() string {
	return plainText(strings.TrimLeft(strings.Join(append([]string{c.Detail}, c.Output...), "\n"), "\n"))
}

// lastLines returns the end of the guest's text.
func (g *guestView) lastLines(n int) string {
	lines := strings.Split(g.Text, "\n")
	return strings.Join(lines[max(len(lines)-n, 0):], "\n")
}

// readConsole returns the end of a log. No path or link leads it out of the output directory.
func readConsole(outDir, name string) string {
	const missing = "(the file cannot be read)"
	file, err := os.OpenInRoot(outDir, name)
	if err != nil {
		return missing
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return missing
	}
	start := max(info.Size()-consoleBytes, 0)
	data, err := io.ReadAll(io.NewSectionReader(file, start, consoleBytes))
	if err != nil {
		return missing
	}
	text := strings.TrimRight(plainText(string(data)), "\n")
	if start > 0 {
		return "(the start is in the file)\n" + text
	}
	return text
}

// terminalControl matches the sequences with which firmware and systemd colour text, move the cursor and set titles.
var terminalControl = regexp.MustCompile(`\x1b(\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(\x07|\x1b\\)|[ -/]*[0-~])`)

// lineEnd matches a serial line's end, and a return to the start of the line.
var lineEnd = regexp.MustCompile(`\r+\n?`)

// plainText drops what only a terminal would act on.
func plainText(text string) string {
	text = lineEnd.ReplaceAllString(terminalControl.ReplaceAllString(text, ""), "\n")
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return -1
		}
		return r
	}, text)
}
