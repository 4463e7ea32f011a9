package cli

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"gdrstack/pipeline/internal/app"
)

func (a *program) commands() []*cobra.Command {
	return []*cobra.Command{
		a.cacheCommand(),
		a.completionCommand(),
		a.imageCommand(),
		a.doctorCommand(),
		a.initCommand(),
		a.keygenCommand(),
		a.listCommand(),
		a.schemaCommand(),
		a.shellCommand(),
		a.showCommand(),
		a.planCommand(),
		a.repoCommand(),
		a.buildCommand(),
		a.lockCommand(),
		a.verifyCommand(),
		a.versionCommand(),
		a.watchCommand(),
	}
}

func (a *program) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print the version",
		Example: "  gdrstack version --json",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			result := app.Version()
			return show(a, result, func(w io.Writer) {
				// Scripts read the first three words of the one line.
				fmt.Fprintf(w, "gdrstack %s (%s)", result.Version, result.Go)
				if result.Commit != "" {
					fmt.Fprint(w, " commit ", result.Commit)
				}
				fmt.Fprintln(w)
			})
		},
	}
}
