package cli

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/pkgfmt/sign"
)

func (a *program) keygenCommand() *cobra.Command {
	var name string
	command := &cobra.Command{
		Use:   "keygen --out DIR",
		Short: "Make a key that signs packages and repositories",
		Long: "Write " + sign.PrivateFile + " and " + sign.PublicFile + " into DIR. An existing key is never replaced.\n" +
			"With $" + sign.PassphraseVariable + " set, the private key is encrypted with it.",
		Example: `  gdrstack keygen --out keys --name "HPC team <hpc@example.org>"`,
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			// The default output directory is the one that CI uploads.
			if !command.Flags().Changed("out") {
				return diag.Usage("keygen needs a directory").WithFix("pass --out DIR, outside anything you publish")
			}
			key, err := sign.Generate(name, time.Now())
			if err != nil {
				return err
			}
			if err := key.SaveProtected(a.outDir, []byte(os.Getenv(sign.PassphraseVariable))); err != nil {
				return err
			}
			result := struct {
				Fingerprint string `json:"fingerprint"`
				Private     string `json:"private"`
				Public      string `json:"public"`
			}{key.Fingerprint(), filepath.Join(a.outDir, sign.PrivateFile), filepath.Join(a.outDir, sign.PublicFile)}
			return show(a, result, func(w io.Writer) {
				fmt.Fprintf(w, "fingerprint  %s\nprivate key  %s (keep it secret, and keep a copy)\npublic key   %s\n",
					result.Fingerprint, result.Private, result.Public)
			})
		},
	}
	command.Flags().StringVar(&name, "name", "gdrstack package signing", "the key's user id")
	return command
}
