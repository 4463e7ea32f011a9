package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"gdrstack/pipeline/internal/app"
	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/build"
	"gdrstack/pipeline/internal/pkgfmt/sign"
	"gdrstack/pipeline/internal/repo"
	"gdrstack/pipeline/internal/repo/publish"
)

// repoApp holds the flags that the repo commands share.
type repoApp struct {
	*program
	location, keyFile string
	options           repo.Options
}

func (a *program) repoCommand() *cobra.Command {
	r := &repoApp{program: a}
	command := commandGroup(&cobra.Command{
		Use:   "repo",
		Short: "Keep, check and publish signed apt and yum repositories",
		Example: `  gdrstack repo add --repo /srv/repo --key signing.key --distro debian12 *.deb
  gdrstack repo publish --key signing.key s3://packages/testing`,
	}, r.addCommand(), r.mergeCommand(), r.promoteCommand(), r.orFromStack(r.publishCommand()),
		r.listCommand(), r.historyCommand(), r.diffCommand(), r.checkCommand(),
		r.snapshotCommand(), r.rollbackCommand(), r.pruneCommand(),
		r.releaseCommand(), r.keyCommand(), r.serveCommand())
	command.PersistentFlags().StringVar(&r.location, "repo", "", "the repository: a directory or s3://BUCKET/PREFIX (default: repo in the output directory)")
	return command
}

// commandGroup makes a mistyped subcommand an error, where cobra would print help and succeed.
func commandGroup(group *cobra.Command, members ...*cobra.Command) *cobra.Command {
	group.Args = cobra.NoArgs
	group.RunE = func(command *cobra.Command, _ []string) error { return command.Help() }
	group.AddCommand(members...)
	return group
}

func (r *repoApp) where() string {
	if r.location == "" {
		return filepath.Join(r.outDir, build.RepoDir)
	}
	return r.location
}

func (r *repoApp) open() (*repo.Repo, error) { return publish.Open(r.where(), os.Getenv) }

func (r *repoApp) noteWait() { r.note("waiting for another writer to finish") }

func (r *repoApp) noteWarnings(change repo.Change) {
	for _, warning := range change.Warnings {
		r.note("warning: %s", warning)
	}
}

// A repoWrite is the work of a command that changes a repository.
type repoWrite func(ctx context.Context, target *repo.Repo, args []string) (repo.Change, error)

// writing gives a command the --key flag, and has it run write and print the change.
func (r *repoApp) writing(command *cobra.Command, write repoWrite) *cobra.Command {
	command.Flags().StringVar(&r.keyFile, "key", "", "the private signing key (default: the text in $"+sign.KeyVariable+")")
	command.RunE = func(command *cobra.Command, args []string) error {
		target, err := r.open()
		if err != nil {
			return err
		}
		if r.options.Key, err = sign.FromSettings(r.keyFile, os.Getenv); err != nil {
			return err
		}
		if err := app.RefuseKeyIn(r.where(), r.keyFile); err != nil {
			return err
		}
		r.options.Waiting = r.noteWait
		change, err := write(command.Context(), target, args)
		if err != nil {
			return err
		}
		r.noteWarnings(change)
		return show(r.program, change, func(w io.Writer) {
			printDifference(w, change.Added, change.Removed)
			if len(change.Deleted) > 0 {
				fmt.Fprintf(w, "deleted %d files\n", len(change.Deleted))
			}
			outcome := map[bool]string{true: "written", false: "nothing changed"}[change.Written]
			fmt.Fprintf(w, "%s; the repository is at revision @%d\n", outcome, change.Revision)
		})
	}
	return command
}

// creating is writing for a command that may make the repository.
func (r *repoApp) creating(command *cobra.Command, write repoWrite) *cobra.Command {
	command.Flags().StringVar(&r.options.Name, "name", "", "a new repository's name, in the nodes' file names and apt's Origin")
	r.urlFlag(command)
	return r.writing(command, write)
}

func (r *repoApp) urlFlag(command *cobra.Command) {
	command.Flags().StringVar(&r.options.BaseURL, "url", "", "where nodes find the repository; it is remembered")
}

func printDifference(w io.Writer, added, removed []repo.Package) {
	for _, pkg := range removed {
		fmt.Fprintln(w, "-", pkg)
	}
	for _, pkg := range added {
		fmt.Fprintln(w, "+", pkg)
	}
}

func readKeyring(path string) (sign.Keyring, error) {
	armored, err := os.ReadFile(path)
	if err != nil {
		return nil, diag.Usage("cannot read the public key: %v", err)
	}
	keys, err := sign.ParseKeyring(armored)
	if err != nil {
		return nil, diag.At(diag.Pos{File: path}, "%v", err).WithFix("give the %s that `gdrstack keygen` wrote", sign.PublicFile)
	}
	return keys, nil
}
