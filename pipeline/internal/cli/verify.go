package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"gdrstack/pipeline/internal/app"
	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/repo"
)

func (a *program) verifyCommand() *cobra.Command {
	var opt app.VerifyOptions
	command := &cobra.Command{
		Use:   "verify",
		Short: "Install a build from its signed repository in clean containers, and run its checks",
		Example: "  gdrstack verify\n  gdrstack verify --only openmpi\n  gdrstack verify --boot\n  gdrstack verify --node --cluster\n" +
			"  gdrstack verify --upgrade-from s3://packages/stable\n  gdrstack verify --reproduce",
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			// An unset variable in a script must not turn the rehearsal off.
			if command.Flags().Changed("upgrade-from") && opt.UpgradeFrom == "" {
				return diag.Usage("--upgrade-from is empty").WithFix("give " + repo.Locations)
			}
			opt.Program, _ = os.Executable() // without it, a booted node's doctor is a stated skip
			progress := a.startProgress()
			progress.outDir, opt.Events = filepath.Join(a.outDir, app.ReproducedDir), progress.event
			verified, err := app.Verify(command.Context(), a.env(), opt)
			progress.stop()
			if verified == nil {
				return err
			}
			return errors.Join(err, show(a, verified, func(w io.Writer) {
				printResults(w, a.outDir, verified.Results)
				if verified.Passed && opt.IsPlain() {
					a.suggest("if the stack has a driver, boot a node with gdrstack verify --node; then publish the build with gdrstack repo publish")
				}
			}))
		},
	}
	command.Flags().StringSliceVar(&opt.Only, "only", nil, "verify only these components, and what they need")
	command.Flags().BoolVar(&opt.Boot, "boot", false, "also boot each kernel in QEMU and load its modules")
	command.Flags().BoolVar(&opt.DKMS, "dkms", false, "also have each DKMS package compile its modules, which takes as long as building them")
	command.Flags().BoolVar(&opt.Node, "node", false, "also install each node package, and boot that root in QEMU")
	command.Flags().BoolVar(&opt.NodeImage, "node-image", false, "also boot the node images that gdrstack image wrote, with the checks of --node")
	command.Flags().StringVar(&opt.UpgradeFrom, "upgrade-from", "",
		"also boot a node that upgrades to this build from a repository: "+repo.Locations)
	command.Flags().BoolVar(&opt.Upgrade, "upgrade", false, "like --upgrade-from, with the first place that the stack publishes to")
	command.Flags().BoolVar(&opt.Cluster, "cluster", false, "also boot two nodes, and run MPI between them over RDMA")
	jobsFlag(command, &opt.Jobs)
	command.Flags().BoolVar(&opt.Reproduce, "reproduce", false, "instead, build again without the cache and compare every package")
	for _, installing := range []string{"boot", "dkms", "node", "node-image", "upgrade-from", "upgrade", "cluster"} {
		command.MarkFlagsMutuallyExclusive("reproduce", installing)
	}
	keyFlag(command, &opt.KeyFile)
	engineFlags(command, &opt.Engines)
	return command
}

func printResults(w io.Writer, outDir string, results []app.Check) {
	const passed, failed, skipped = "ok  ", "FAIL", "skip"
	node, counts := "", map[string]int{}
	for _, result := range results {
		if result.Node != node {
			node = result.Node
			fmt.Fprintln(w, node)
		}
		mark, text := passed, result.Check
		if !result.Passed {
			mark = failed
		} else if result.Skipped {
			mark = skipped
		}
		counts[mark]++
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
		if !result.Passed && result.Console != "" {
			fmt.Fprintf(w, "       the guest's console is in %s\n", filepath.Join(outDir, result.Console))
		}
	}
	fmt.Fprintf(w, "\n%d passed, %d failed, %d skipped\n", counts[passed], counts[failed], counts[skipped])
}
