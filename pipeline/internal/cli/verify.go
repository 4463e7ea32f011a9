package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"gdrstack/pipeline/internal/build"
	"gdrstack/pipeline/internal/input/provision"
	"gdrstack/pipeline/internal/plan"
	"gdrstack/pipeline/internal/verify"
	"gdrstack/pipeline/internal/verify/reproduce"
)

func (a *app) verifyCommand() *cobra.Command {
	var sessionOptions provision.Options
	var opt verify.Options
	var rebuild bool
	var keyFile string
	command := &cobra.Command{
		Use:     "verify",
		Short:   "Install a build from its signed repository in clean containers, and run its checks",
		Example: "  gdrstack verify\n  gdrstack verify --only openmpi\n  gdrstack verify --boot\n  gdrstack verify --reproduce",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			opt.Out, opt.Emulate = a.outDir, os.Getenv("GDRSTACK_NO_KVM") != ""
			return a.withSession(command.Context(), sessionOptions, false, func(session *provision.Session, planned *plan.Plan) error {
				var results []verify.Result
				var err error
				if rebuild {
					results, err = a.reproduce(command.Context(), session, planned, opt.Only, keyFile)
				} else {
					results, err = verify.Run(command.Context(), session, planned, opt)
				}
				if len(results) == 0 && err != nil {
					return err
				}
				outcome := struct {
					Passed  bool            `json:"passed"`
					Results []verify.Result `json:"results"`
				}{err == nil, results}
				return errors.Join(err, show(a, outcome, func(w io.Writer) { printResults(w, results) }))
			})
		},
	}
	command.Flags().StringSliceVar(&opt.Only, "only", nil, "verify only these components, and what they need")
	command.Flags().BoolVar(&opt.Boot, "boot", false, "also boot each kernel in QEMU and load its modules")
	command.Flags().BoolVar(&opt.DKMS, "dkms", false, "also have each DKMS package compile its modules, which takes as long as building them")
	command.Flags().BoolVar(&rebuild, "reproduce", false, "instead, build again without the cache and compare every package")
	command.MarkFlagsMutuallyExclusive("reproduce", "boot")
	command.MarkFlagsMutuallyExclusive("reproduce", "dkms")
	keyFlag(command, &keyFile)
	engineFlags(command, &sessionOptions)
	return command
}

func (a *app) reproduce(ctx context.Context, session *provision.Session, planned *plan.Plan, only []string, keyFile string) (_ []verify.Result, err error) {
	progress := a.startProgress()
	defer progress.stop()
	progress.outDir = filepath.Join(a.outDir, reproduce.Dir)
	opt := build.Options{Out: a.outDir, Only: only, Events: progress.event}
	// Whoever checks a build need not have its key, and must not raise its releases.
	if opt.Key, _, err = build.Key(session.Project, a.keySettings(keyFile)); err != nil {
		return nil, err
	}
	return reproduce.Run(ctx, session, planned, opt)
}

func printResults(w io.Writer, results []verify.Result) {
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
