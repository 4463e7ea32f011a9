package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"

	"gdrstack/pipeline/internal/app"
	"gdrstack/pipeline/internal/pkgfmt/sign"
	"gdrstack/pipeline/internal/repo"
)

const nextPassphraseVariable = "GDRSTACK_NEXT_KEY_PASSPHRASE"

func (r *repoApp) releaseCommand() *cobra.Command {
	command := r.writing(&cobra.Command{
		Use:     "release --repo DIR --key FILE",
		Short:   "Add a package that installs the keys and the source entry",
		Long:    "Each distro gets NAME-release. Later writes renew it whenever the keys or the URL change.",
		Example: "  gdrstack repo release --repo /srv/repo --key signing.key --url https://packages.example.org",
		Args:    cobra.NoArgs,
	}, func(ctx context.Context, target *repo.Repo, _ []string) (repo.Change, error) {
		return target.EnableRelease(ctx, r.options)
	})
	r.urlFlag(command)
	return command
}

func (r *repoApp) keyCommand() *cobra.Command {
	return commandGroup(&cobra.Command{
		Use:   "key",
		Short: "Change the signing key without locking nodes out",
		Long:  "Announce the new key, let every node upgrade its release package, switch, and retire the old key.",
		Example: `  gdrstack repo key announce --repo /srv/repo --key old/signing.key new/signing.pub
  gdrstack repo key switch   --repo /srv/repo --key old/signing.key new/signing.key
  gdrstack repo key retire   --repo /srv/repo --key new/signing.key OLD-FINGERPRINT`,
	}, r.keyListCommand(), r.keyAnnounceCommand(), r.keySwitchCommand(), r.keyRetireCommand())
}

func (r *repoApp) keyListCommand() *cobra.Command {
	return r.reading(&cobra.Command{
		Use:     "list --repo DIR",
		Short:   "List the keys that nodes are told to trust",
		Example: "  gdrstack repo key list --repo /srv/repo",
		Args:    cobra.NoArgs,
	}, func(ctx context.Context, source *repo.Repo, _ []string) error {
		keys, err := source.Keys(ctx)
		if err != nil {
			return err
		}
		return showRows(r.program, struct {
			Keys []repo.TrustedKey `json:"keys"`
		}{keys}, func(w io.Writer) {
			fmt.Fprintln(w, "FINGERPRINT\tROLE\tEXPIRES\tRPMS\tNAME")
			for _, key := range keys {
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
	})
}

func (r *repoApp) keyAnnounceCommand() *cobra.Command {
	return r.writing(&cobra.Command{
		Use:     "announce --repo DIR --key FILE PUBLIC-KEY",
		Short:   "Tell nodes to trust another key as well",
		Example: "  gdrstack repo key announce --repo /srv/repo --key old/signing.key new/signing.pub",
		Args:    cobra.ExactArgs(1),
	}, func(ctx context.Context, target *repo.Repo, args []string) (repo.Change, error) {
		keys, err := readKeyring(args[0])
		if err != nil {
			return repo.Change{}, err
		}
		return target.AnnounceKeys(ctx, keys, r.options)
	})
}

func (r *repoApp) keySwitchCommand() *cobra.Command {
	return r.writing(&cobra.Command{
		Use:     "switch --repo DIR --key FILE PRIVATE-KEY",
		Short:   "Sign with an announced key from now on",
		Long:    "The new key's passphrase is $" + nextPassphraseVariable + ", or else the same as the old one's.",
		Example: "  gdrstack repo key switch --repo /srv/repo --key old/signing.key new/signing.key",
		Args:    cobra.ExactArgs(1),
	}, func(ctx context.Context, target *repo.Repo, args []string) (repo.Change, error) {
		next, err := sign.Load(args[0], []byte(cmp.Or(os.Getenv(nextPassphraseVariable), os.Getenv(sign.PassphraseVariable))))
		if err = cmp.Or(err, app.RefuseKeyIn(r.where(), args[0])); err != nil {
			return repo.Change{}, err
		}
		return target.SwitchKey(ctx, next, r.options)
	})
}

func (r *repoApp) keyRetireCommand() *cobra.Command {
	return r.writing(&cobra.Command{
		Use:     "retire --repo DIR --key FILE FINGERPRINT",
		Short:   "Stop trusting a key, and sign its rpms again",
		Example: "  gdrstack repo key retire --repo /srv/repo --key new/signing.key OLD-FINGERPRINT",
		Args:    cobra.ExactArgs(1),
	}, func(ctx context.Context, target *repo.Repo, args []string) (repo.Change, error) {
		return target.RetireKey(ctx, args[0], r.options)
	})
}
