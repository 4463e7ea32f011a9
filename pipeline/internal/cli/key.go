package cli

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"gdrstack/pipeline/internal/app"
	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/repo"
)

func (a *program) keygenCommand() *cobra.Command {
	var opt app.KeygenOptions
	command := &cobra.Command{
		Use:   "keygen --out DIR",
		Short: "Make a key that signs packages and repositories",
		Long: "Write " + app.PrivateKeyFile + " and " + app.PublicKeyFile + " into DIR. An existing key is never replaced.\n" +
			"With $" + app.PassphraseVariable + " set, the private key is encrypted with it.",
		Example: `  gdrstack keygen --out keys --name "HPC team <hpc@example.org>"`,
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			// The default output directory is the one that CI uploads.
			if !a.given("out") {
				return diag.Usage("keygen needs a directory").WithFix("pass --out DIR, outside anything you publish")
			}
			result, err := app.Keygen(a.env(), opt)
			if err != nil {
				return err
			}
			return show(a, result, func(w io.Writer) {
				fmt.Fprintf(w, "fingerprint  %s\nprivate key  %s (keep it secret, and keep a copy)\npublic key   %s\n",
					result.Fingerprint, result.Private, result.Public)
				a.suggest("to sign with it, put its text in $%s, or name its file in --key or in the stack's sign.key", app.KeyVariable)
			})
		},
	}
	command.Flags().StringVar(&opt.Name, "name", "gdrstack package signing", "the key's user id")
	return command
}

func (r *repoCommands) keyCommand() *cobra.Command {
	return commandGroup(&cobra.Command{
		Use:   "key",
		Short: "Change the signing key without locking nodes out",
		Long:  "Announce the new key, let every node upgrade its release package, switch, and retire the old key.",
		Example: `  gdrstack repo key announce --repo /srv/repo --key old/signing.key new/signing.pub
  gdrstack repo key switch   --repo /srv/repo --key old/signing.key new/signing.key
  gdrstack repo key retire   --repo /srv/repo --key new/signing.key OLD-FINGERPRINT`,
	}, r.keyListCommand(), r.keyAnnounceCommand(), r.keySwitchCommand(), r.keyRetireCommand())
}

func (r *repoCommands) keyListCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "list --repo DIR",
		Short:   "List the keys that nodes are told to trust",
		Example: "  gdrstack repo key list --repo /srv/repo",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			trusted, err := app.RepoKeys(command.Context(), r.env(), app.RepoOptions{Repo: r.opt.Repo})
			if err != nil {
				return err
			}
			return showRows(r.program, trusted, func(w io.Writer) {
				fmt.Fprintln(w, "FINGERPRINT\tROLE\tEXPIRES\tRPMS\tNAME")
				for _, key := range trusted.Keys {
					role, expires := "trusted", "never"
					if key.Signs {
						role = "signs"
					}
					if !key.Expires.IsZero() {
						expires = key.Expires.Format(time.DateOnly)
					}
					fmt.Fprintf(w, "%s\t%s\t%s\t%d\t%s\n", key.Fingerprint, role, expires, key.RPMs, key.Name)
				}
			})
		},
	}
}

func (r *repoCommands) keyAnnounceCommand() *cobra.Command {
	return r.writing(&cobra.Command{
		Use:     "announce --repo DIR --key FILE PUBLIC-KEY",
		Short:   "Tell nodes to trust another key as well",
		Example: "  gdrstack repo key announce --repo /srv/repo --key old/signing.key new/signing.pub",
		Args:    cobra.ExactArgs(1),
	}, func(ctx context.Context, args []string) (repo.Change, error) {
		return app.RepoAnnounceKey(ctx, r.env(), app.RepoAnnounceKeyOptions{RepoWriteOptions: r.opt, PublicKeyFile: args[0]})
	})
}

func (r *repoCommands) keySwitchCommand() *cobra.Command {
	return r.writing(&cobra.Command{
		Use:     "switch --repo DIR --key FILE PRIVATE-KEY",
		Short:   "Sign with an announced key from now on",
		Long:    "The new key's passphrase is $" + app.NextPassphraseVariable + ", or else the same as the old one's.",
		Example: "  gdrstack repo key switch --repo /srv/repo --key old/signing.key new/signing.key",
		Args:    cobra.ExactArgs(1),
	}, func(ctx context.Context, args []string) (repo.Change, error) {
		return app.RepoSwitchKey(ctx, r.env(), app.RepoSwitchKeyOptions{RepoWriteOptions: r.opt, NextKeyFile: args[0]})
	})
}

func (r *repoCommands) keyRetireCommand() *cobra.Command {
	return r.writing(&cobra.Command{
		Use:     "retire --repo DIR --key FILE FINGERPRINT",
		Short:   "Stop trusting a key, and sign its rpms again",
		Example: "  gdrstack repo key retire --repo /srv/repo --key new/signing.key OLD-FINGERPRINT",
		Args:    cobra.ExactArgs(1),
	}, func(ctx context.Context, args []string) (repo.Change, error) {
		return app.RepoRetireKey(ctx, r.env(), app.RepoRetireKeyOptions{RepoWriteOptions: r.opt, Fingerprint: args[0]})
	})
}
