package cli

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"

	"github.com/spf13/cobra"

	"gdrstack/pipeline/internal/app"
)

func (a *program) verifyCommand() *cobra.Command {
	var opt app.VerifyOptions
	command := &cobra.Command{
		Use:     "verify",
		Short:   "Install a build from its signed repository in clean containers, and run its checks",
		Example: "  gdrstack verify\n  gdrstack verify --only openmpi\n  gdrstack verify --boot\n  gdrstack verify --reproduce",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			progress := a.startProgress()
			progress.outDir, opt.Events = filepath.Join(a.outDir, app.ReproducedDir), progress.event
			verified, err := app.Verify(command.Context(), a.env(), opt)
			progress.stop()
			if verified == nil {
				return err
			}
			return errors.Join(err, show(a, verified, func(w io.Writer) { printResults(w, verified.Results) }))
		},
	}
	command.Flags().StringSliceVar(&opt.Only, "only", nil, "verify only these components, and what they need")
	command.Flags().BoolVar(&opt.Boot, "boot", false, "also boot each kernel in QEMU and load its modules")
	command.Flags().BoolVar(&opt.DKMS, "dkms", false, "also have each DKMS package compile its modules, which takes as long as building them")
	command.Flags().BoolVar(&opt.Reproduce, "reproduce", false, "instead, build again without the cache and compare every package")
	command.MarkFlagsMutuallyExclusive("reproduce", "boot")
	command.MarkFlagsMutuallyExclusive("reproduce", "dkms")
	keyFlag(command, &opt.KeyFile)
	engineFlags(command, &opt.Engines)
	return command
}

func printResults(w io.Writer, results []app.Check) {
	node := ""
	for _, result := range results {
		if result.Node != node {
			node = result.Node
			fmt.Fprintln(w, node)
		}
		mark, text := "ok  ", result.Check
		if !result.Passed {
			mark = "FAIL"
		}
		if result.Job != "" {
			text = result.Job + ": " + text
		}
		if result.Detail != "" {
			text += ": " + result.Detail
		}
		fmt.Fprintf(w, "  %s %s\n", mark, text)
		for _, line := range result.Output {
			fmt.Fprintf(w, "         %s\n", line)
		}
	}
}
