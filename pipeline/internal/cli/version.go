package cli

import (
	"fmt"
	"io"
	"runtime"

	"github.com/spf13/cobra"

	"gdrstack/pipeline/internal/base/buildinfo"
)

func (a *program) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print the version",
		Example: "  gdrstack version --json",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			result := struct {
				Version string `json:"version"`
				Go      string `json:"go"`
			}{buildinfo.Version, runtime.Version()}
			return show(a, result, func(w io.Writer) { fmt.Fprintf(w, "gdrstack %s (%s)\n", result.Version, result.Go) })
		},
	}
}
