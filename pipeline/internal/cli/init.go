package cli

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"gdrstack/pipeline/internal/app"
	"gdrstack/pipeline/internal/base/shell"
)

func (a *program) initCommand() *cobra.Command {
	var opt app.InitOptions
	command := &cobra.Command{
		Use:     "init",
		Short:   "Write a first stack file",
		Example: "  gdrstack init\n  gdrstack init --detect -f site.yaml",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			result, err := app.Init(command.Context(), a.env(), opt)
			if err != nil {
				return err
			}
			next := ""
			if a.given("file") {
				next = " -f " + shell.Quote(a.stackFile)
			}
			return show(a, result, func(w io.Writer) {
				fmt.Fprintf(w, "Wrote %s. Read it, then run:\n  gdrstack plan%s\n  gdrstack build%[2]s\n", a.stackFile, next)
				a.suggest("for packages that nodes will keep, run gdrstack keygen and gdrstack lock before the build")
			})
		},
	}
	command.Flags().BoolVar(&opt.Detect, "detect", false, "describe this node, with the newest versions that the rules allow")
	return command
}
