package cli

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"gdrstack/pipeline/internal/app"
)

func (a *program) lockCommand() *cobra.Command {
	var opt app.LockOptions
	command := &cobra.Command{
		Use:     "lock",
		Short:   "Pin every input and count releases, in a lock beside the stack file",
		Example: "  gdrstack lock\n  gdrstack lock --update kernel\n  gdrstack lock --update all\n  gdrstack lock --after s3://packages/gpu",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			opt.Planned = a.noteProblems
			result, err := app.Lock(command.Context(), a.env(), opt)
			if err != nil {
				return err
			}
			return show(a, result, func(w io.Writer) {
				for _, change := range result.Changes {
					fmt.Fprintln(w, change)
				}
				if result.Changed {
					fmt.Fprintln(w, "wrote", result.Lock)
					a.suggest("commit the lock, and run gdrstack build --locked")
				} else {
					fmt.Fprintln(w, result.Lock, "is up to date")
				}
			})
		},
	}
	command.Flags().StringArrayVar(&opt.Update, "update", nil,
		"pin afresh the inputs with this word: all, root, kernel, packages, cuda, a component, a distro")
	command.Flags().StringArrayVar(&opt.After, "after", nil, "raise releases past those that this repository has published; repeat it for several")
	command.Flags().BoolVar(&opt.Downgrade, "downgrade", false, "raise releases even if a newer gdrstack wrote the lock")
	fromFlag(command, &opt.From)
	keyFlag(command, &opt.KeyFile)
	engineFlags(command, &opt.Engines)
	return command
}
