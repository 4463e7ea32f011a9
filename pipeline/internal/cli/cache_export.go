package cli

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"gdrstack/pipeline/internal/app"
)

func (a *program) cacheExportCommand() *cobra.Command {
	var opt app.ExportOptions
	command := &cobra.Command{
		Use:     "export TO",
		Short:   "Write every locked input of the stack to a bundle, for build --offline",
		Example: "  gdrstack cache export inputs.tar\n  gdrstack build --offline --cache-from inputs.tar",
		Args:    cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			opt.To = args[0]
			summary, err := app.ExportCache(command.Context(), a.env(), opt)
			if err != nil {
				return err
			}
			return show(a, summary, func(w io.Writer) { fmt.Fprintf(w, "exported %s\n", summary) })
		},
	}
	command.Flags().BoolVar(&opt.Offline, "offline", false, "use only what the cache holds")
	engineFlags(command, &opt.Engines)
	return command
}
