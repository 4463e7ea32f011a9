package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"gdrstack/pipeline/internal/pkgfmt/sign"
	"gdrstack/pipeline/internal/repo"
	"gdrstack/pipeline/internal/repo/publish"
	"gdrstack/pipeline/internal/repo/serve"
)

// reading has a command run read on the repository.
func (r *repoApp) reading(command *cobra.Command, read func(ctx context.Context, source *repo.Repo, args []string) error) *cobra.Command {
	command.RunE = func(command *cobra.Command, args []string) error {
		source, err := r.open()
		if err != nil {
			return err
		}
		return read(command.Context(), source, args)
	}
	return command
}

// showRows is show with the text's tab-separated columns lined up.
func showRows[T any](a *program, result T, rows func(w io.Writer)) error {
	return show(a, result, func(w io.Writer) {
		table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
		rows(table)
		table.Flush()
	})
}

func (r *repoApp) listCommand() *cobra.Command {
	var at, distro string
	command := r.reading(&cobra.Command{
		Use:     "list --repo DIR [NAME[=VERSION]...]",
		Short:   "List the packages",
		Example: "  gdrstack repo list --repo /srv/repo --distro rocky9 'site-ucx*'",
	}, func(ctx context.Context, source *repo.Repo, patterns []string) error {
		packages, err := source.List(ctx, repo.Point(at))
		if err != nil {
			return err
		}
		filter := repo.Filter{Distro: distro, Patterns: patterns}
		packages = slices.DeleteFunc(packages, func(pkg repo.Package) bool { return !filter.Matches(pkg) })
		return showRows(r.program, struct {
			Packages []repo.Package `json:"packages"`
		}{packages}, func(w io.Writer) {
			fmt.Fprintln(w, "DISTRO\tFORMAT\tNAME\tVERSION\tARCH")
			for _, pkg := range packages {
				fmt.Fprintf(w, "%s\t%s\t%s\t%s\t%s\n", pkg.Distro, pkg.Format, pkg.Name, pkg.Version, pkg.Arch)
			}
		})
	})
	command.Flags().StringVar(&at, "at", "", "list them as of @REVISION or a snapshot")
	command.Flags().StringVar(&distro, "distro", "", "list only this distro's")
	return command
}

func (r *repoApp) historyCommand() *cobra.Command {
	return r.reading(&cobra.Command{
		Use:     "history --repo DIR",
		Short:   "List the revisions and the snapshots",
		Example: "  gdrstack repo history --repo /srv/repo",
		Args:    cobra.NoArgs,
	}, func(ctx context.Context, source *repo.Repo, _ []string) error {
		history, err := source.History(ctx)
		if err != nil {
			return err
		}
		return showRows(r.program, history, func(w io.Writer) {
			fmt.Fprintln(w, "REVISION\tDATE (UTC)\tPACKAGES\tACTION")
			for _, step := range history.Revisions {
				fmt.Fprintf(w, "@%d\t%s\t+%d -%d\t%s\n", step.Number, step.Date.Format(time.DateTime), step.Added, step.Removed, step.Action)
			}
			if len(history.Snapshots) > 0 {
				fmt.Fprintln(w, "\nSNAPSHOT\tDATE (UTC)\tPACKAGES\tURL")
			}
			for _, snapshot := range history.Snapshots {
				fmt.Fprintf(w, "%s\t%s\t%d\t%s\n", snapshot.Name, snapshot.Date.Format(time.DateTime), snapshot.Packages, snapshot.URL)
			}
		})
	})
}

func (r *repoApp) diffCommand() *cobra.Command {
	return r.reading(&cobra.Command{
		Use:   "diff --repo DIR FROM [TO]",
		Short: "Show the packages that come and go between two states",
		Long:  "A state is @REVISION, a snapshot's name, or another repository, written with a slash.\nTO is by default the repository as it is now.",
		Example: `  gdrstack repo diff --repo /srv/repo week-12
  gdrstack repo diff --repo /srv/testing /srv/stable`,
		Args: cobra.RangeArgs(1, 2),
	}, func(ctx context.Context, source *repo.Repo, args []string) (err error) {
		repos, points := [2]*repo.Repo{source, source}, [2]repo.Point{}
		for i, arg := range args {
			if !strings.Contains(arg, "/") {
				points[i] = repo.Point(arg)
			} else if repos[i], err = publish.Open(arg, os.Getenv); err != nil {
				return err
			}
		}
		added, removed, err := repo.Diff(ctx, repos[0], points[0], repos[1], points[1])
		if err != nil {
			return err
		}
		return show(r.program, struct {
			Added   []repo.Package `json:"added"`
			Removed []repo.Package `json:"removed"`
		}{added, removed}, func(w io.Writer) { printDifference(w, added, removed) })
	})
}

func (r *repoApp) checkCommand() *cobra.Command {
	var trustFile string
	command := r.reading(&cobra.Command{
		Use:     "check --repo DIR",
		Short:   "Verify every signature, hash and file",
		Example: "  gdrstack repo check --repo /srv/repo --trust keys/signing.pub",
		Args:    cobra.NoArgs,
	}, func(ctx context.Context, source *repo.Repo, _ []string) (err error) {
		var trusted sign.Keyring
		if trustFile != "" {
			if trusted, err = readKeyring(trustFile); err != nil {
				return err
			}
		}
		report, err := source.Check(ctx, trusted)
		if err != nil {
			return err
		}
		for _, warning := range report.Warnings {
			r.note("warning: %s: %s", warning.Path, warning.Message)
		}
		err = show(r.program, report, func(w io.Writer) {
			for _, problem := range report.Problems {
				fmt.Fprintf(w, "%s: %s\n", problem.Path, problem.Message)
			}
			if len(report.Problems) == 0 {
				fmt.Fprintf(w, "ok: %d packages, %d files verified, signed by %s\n", report.Packages, report.Files, report.Signer)
			}
		})
		if len(report.Problems) > 0 {
			return fmt.Errorf("%s failed its check\n  fix: delete the damaged packages and indexes, then add or publish the same packages again", source)
		}
		return err
	})
	command.Flags().StringVar(&trustFile, "trust", "", "a public key that must be the signer (default: believe the repository's own)")
	return command
}

func (r *repoApp) serveCommand() *cobra.Command {
	var options serve.Options
	command := &cobra.Command{
		Use:     "serve --repo DIR",
		Short:   "Serve a repository's directory over HTTP, read-only",
		Example: "  gdrstack repo serve --repo /srv/repo --listen :8443 --tls-cert server.crt --tls-key server.key",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			options.Listening = func(url string) {
				_ = show(r.program, struct {
					URL string `json:"url"`
				}{url}, func(w io.Writer) { fmt.Fprintf(w, "serving %s at %s\n", r.where(), url) })
			}
			return serve.Run(command.Context(), r.where(), options)
		},
	}
	command.Flags().StringVar(&options.Address, "listen", "127.0.0.1:8080", "HOST:PORT, or :PORT for every interface")
	command.Flags().StringVar(&options.CertFile, "tls-cert", "", "the server's certificate chain, PEM")
	command.Flags().StringVar(&options.KeyFile, "tls-key", "", "the certificate's private key, PEM")
	command.MarkFlagsRequiredTogether("tls-cert", "tls-key")
	return command
}
