package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"gdrstack/pipeline/internal/app"
	"gdrstack/pipeline/internal/report"
)

func (a *program) doctorCommand() *cobra.Command {
	var opt app.DoctorOptions
	command := &cobra.Command{
		Use:     "doctor",
		Short:   "Say whether this machine can build, and why GPUDirect does or does not work on it",
		Example: "  gdrstack doctor\n  sudo gdrstack doctor --gpu --json",
		Args:    cobra.NoArgs,
		RunE:    func(command *cobra.Command, _ []string) error { return a.doctor(command.Context(), opt) },
	}
	command.Flags().BoolVar(&opt.GPU, "gpu", false, "also run the installed self-test package, which moves data through the GPUs")
	return command
}

func (a *program) doctor(ctx context.Context, opt app.DoctorOptions) error {
	result, err := app.Doctor(ctx, a.env(), opt)
	if result == nil {
		return err
	}
	return errors.Join(err, show(a, result, func(w io.Writer) {
		printFindings(w, "Build host", result.Host)
		printFindings(w, "Node", result.Node)
		printFindings(w, "Self-test", result.SelfTest)
		fmt.Fprintf(w, "%d ok, %s, %d failed, %d skipped\n",
			result.OK, report.Counted(result.Warnings, "warning"), result.Failed, result.Skipped)
	}))
}

func printFindings(w io.Writer, heading string, findings []app.Finding) {
	if len(findings) == 0 {
		return
	}
	const shownOutput = 20
	rows := make([][]string, 0, len(findings))
	for _, finding := range findings {
		rows = append(rows, []string{"", string(finding.Status), finding.Check, finding.Detail})
		if finding.Output != "" {
			lines := strings.Split(finding.Output, "\n")
			for _, line := range lines[:min(len(lines), shownOutput)] {
				rows = append(rows, []string{"", "", "", "| " + line})
			}
		}
		if finding.Fix != "" {
			rows = append(rows, []string{"", "", "", "fix: " + finding.Fix})
		}
	}
	fmt.Fprintln(w, heading)
	printTable(w, rows, paletteFor(w).status)
	fmt.Fprintln(w)
}
