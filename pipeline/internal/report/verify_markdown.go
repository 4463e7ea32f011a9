package report

import (
	"bytes"
	"fmt"
	"strings"
)

// summaryLines is how many of a failed guest's last lines the summary shows.
const summaryLines = 20

func (v *verifyView) writeMarkdown(out *bytes.Buffer) {
	fmt.Fprintf(out, "\n### Verify %s\n\n%s: %s.", v.Outcome(), markdownText(v.Command()), talliesText(v.Tallies()))
	if v.Earlier {
		out.WriteString(" It tested an earlier build, and stands until a build finishes with other packages.")
	}
	out.WriteString("\n")
	if v.Error != "" {
		fmt.Fprintf(out, "\n%s", fenced(v.Error))
	}
	if len(v.Nodes) > 0 {
		out.WriteString("\n| node | passed | failed | skipped |\n|---|---|---|---|\n")
	}
	nodes := failedFirst(v.Nodes, func(node *nodeView) bool { return len(node.In(Failed)) > 0 })
	for _, node := range nodes[:min(len(nodes), summaryRows)] {
		fmt.Fprintf(out, "| %s | %d | %d | %d |\n", markdownText(node.Name), len(node.In(Passed)), len(node.In(Failed)), len(node.In(Skipped)))
	}
	writeRest(out, len(nodes)-summaryRows, "node")

	failed := v.In(Failed)
	for _, check := range failed[:min(len(failed), summaryFailures)] {
		fmt.Fprintf(out, "\n#### Failed on %s: %s\n\n%s", markdownText(check.Node), markdownText(check.Title()), fenced(check.Explanation()))
	}
	writeRest(out, len(failed)-summaryFailures, "failed check")

	skipped := v.In(Skipped)
	if len(skipped) > 0 {
		out.WriteString("\n#### Skipped\n\n")
	}
	for _, check := range skipped[:min(len(skipped), summaryProblems)] {
		fmt.Fprintf(out, "- %s\n", markdownText(strings.Join([]string{check.Node, check.Title(), check.Detail}, ": ")))
	}
	writeRest(out, len(skipped)-summaryProblems, "skipped check")

	if len(v.Guests) > 0 {
		out.WriteString("\n#### Consoles\n")
	}
	for i, guest := range v.Guests[:min(len(v.Guests), summaryProblems)] {
		fmt.Fprintf(out, "\nLog: %s\n", markdownText(guest.Path))
		if guest.Failed && i < summaryFailures {
			fmt.Fprintf(out, "\n%s", fenced(guest.lastLines(summaryLines)))
		}
	}
	writeRest(out, len(v.Guests)-summaryProblems, "console")
}
