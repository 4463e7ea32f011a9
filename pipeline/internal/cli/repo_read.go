package cli

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"time"
	"unicode"

	"github.com/spf13/cobra"

	"gdrstack/pipeline/internal/app"
	"gdrstack/pipeline/internal/repo"
)

func (r *repoCommands) listCommand() *cobra.Command {
	var opt app.RepoListOptions
	command := &cobra.Command{
		Use:     "list --repo DIR [NAME[=VERSION]...]",
		Short:   "List the packages",
		Example: "  gdrstack repo list --repo /srv/repo --distro rocky9 'site-ucx*'",
		RunE: func(command *cobra.Command, patterns []string) error {
			opt.Repo, opt.Patterns = r.opt.Repo, patterns
			list, err := app.RepoList(command.Context(), r.env(), opt)
			if err != nil {
				return err
			}
			return showRows(r.program, list, func(w io.Writer) {
				fmt.Fprintln(w, "DISTRO\tFORMAT\tNAME\tVERSION\tARCH")
				for _, pkg := range list.Packages {
					fmt.Fprintf(w, "%s\t%s\t%s\t%s\t%s\n", pkg.Distro, pkg.Format, pkg.Name, pkg.Version, pkg.Arch)
				}
			})
		},
	}
	command.Flags().StringVar(&opt.At, "at", "", "list them as of @REVISION or a snapshot")
	command.Flags().StringVar(&opt.Distro, "distro", "", "list only this distro's")
	return command
}

func (r *repoCommands) historyCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "history --repo DIR",
		Short:   "List the revisions and the snapshots",
		Example: "  gdrstack repo history --repo /srv/repo",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			history, err := app.RepoHistory(command.Context(), r.env(), app.RepoOptions{Repo: r.opt.Repo})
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
		},
	}
}

func (r *repoCommands) diffCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "diff --repo DIR FROM [TO]",
		Short: "Show the packages that come and go between two states",
		Long: "A state is @REVISION, a snapshot's name, or another repository, written with a slash.\n" +
			"TO is by default the repository as it is now.\n" +
			"A line with ~ pairs the version that nodes were offered with the one that they get, and says why it was built.",
		Example: `  gdrstack repo diff --repo /srv/repo week-12
  gdrstack repo diff --repo /srv/testing /srv/stable`,
		Args: cobra.RangeArgs(1, 2),
		RunE: func(command *cobra.Command, args []string) error {
			opt := app.RepoDiffOptions{Repo: r.opt.Repo, From: args[0], To: firstOr(args[1:], "")}
			diff, err := app.RepoDiff(command.Context(), r.env(), opt)
			if err != nil {
				return err
			}
			return show(r.program, diff, func(w io.Writer) {
				printDifference(w, diff.Added, diff.Removed)
				printReplacements(w, diff.Changed)
			})
		},
	}
}

func printReplacements(w io.Writer, changed []repo.Replacement) {
	for _, pair := range changed {
		line := fmt.Sprintf("~ %s %s -> %s (%s %s, %s)", pair.New.Name, pair.Old.Version, pair.New.Version, pair.New.Arch, pair.New.Format, pair.New.Distro)
		if pair.Old.Version == pair.New.Version {
			line += ": the same version with other content"
		} else if len(pair.Reasons) > 0 {
			line += ": " + strings.Join(pair.Reasons, "; ")
		}
		// A reason is text from a package, which must not steer the terminal.
		fmt.Fprintln(w, strings.Join(strings.FieldsFunc(line, unicode.IsControl), " "))
	}
}

func (r *repoCommands) checkCommand() *cobra.Command {
	var opt app.RepoCheckOptions
	command := &cobra.Command{
		Use:     "check --repo DIR",
		Short:   "Verify every signature, hash and file",
		Example: "  gdrstack repo check --repo /srv/repo --trust keys/signing.pub",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			opt.Repo = r.opt.Repo
			report, err := app.RepoCheck(command.Context(), r.env(), opt)
			if report == nil {
				return err
			}
			return errors.Join(err, show(r.program, report, func(w io.Writer) {
				for _, problem := range report.Problems {
					fmt.Fprintf(w, "%s: %s\n", problem.Path, problem.Message)
				}
				if len(report.Problems) == 0 {
					fmt.Fprintf(w, "ok: %d packages, %d files verified, signed by %s\n", report.Packages, report.Files, report.Signer)
				}
			}))
		},
	}
	command.Flags().StringVar(&opt.TrustFile, "trust", "", "a public key that must be the signer (default: believe the repository's own)")
	return command
}

func (r *repoCommands) serveCommand() *cobra.Command {
	var opt app.RepoServeOptions
	command := &cobra.Command{
		Use:     "serve --repo DIR",
		Short:   "Serve a repository's directory over HTTP, read-only",
		Example: "  gdrstack repo serve --repo /srv/repo --listen :8443 --tls-cert server.crt --tls-key server.key",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			opt.Repo = r.opt.Repo
			opt.Listening = func(serving app.Serving) {
				_ = show(r.program, serving, func(w io.Writer) { fmt.Fprintf(w, "serving %s at %s\n", serving.Dir, serving.URL) })
			}
			return app.RepoServe(command.Context(), r.env(), opt)
		},
	}
	command.Flags().StringVar(&opt.Listen, "listen", "127.0.0.1:8080", "HOST:PORT, or :PORT for every interface")
	command.Flags().StringVar(&opt.TLSCert, "tls-cert", "", "the server's certificate chain, PEM")
	command.Flags().StringVar(&opt.TLSKey, "tls-key", "", "the certificate's private key, PEM")
	command.MarkFlagsRequiredTogether("tls-cert", "tls-key")
	return command
}
