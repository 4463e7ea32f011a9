package cli

import (
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"gdrstack/pipeline/internal/app"
	"gdrstack/pipeline/internal/cache/transfer"
	"gdrstack/pipeline/internal/input/fetch"
	"gdrstack/pipeline/internal/input/settings"
)

func (a *program) cacheImportCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "import FROM",
		Short:   "Add a bundle, or a cache exported to a directory or a registry",
		Example: "  gdrstack cache import inputs.tar\n  gdrstack cache import oci://registry.example.org/hpc/cache:main",
		Args:    cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			if err := transfer.Check(args[0]); err != nil {
				return err
			}
			user, err := settings.Load(app.ConfigDir(), os.Getenv)
			if err != nil {
				return err
			}
			cache, err := a.openStore()
			if err != nil {
				return err
			}
			defer cache.Close()
			fetcher := fetch.New(cache, user, fetch.Options{Notice: a.notice})
			summary, err := transfer.Import(command.Context(), cache, args[0], fetcher)
			if err != nil {
				return err
			}
			return show(a, summary, func(w io.Writer) { fmt.Fprintf(w, "imported %s\n", summary) })
		},
	}
}
