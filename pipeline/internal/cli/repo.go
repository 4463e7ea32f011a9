package cli

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"gdrstack/pipeline/internal/app"
	"gdrstack/pipeline/internal/repo"
)

// repoCommands holds the flags that the repo commands share.
type repoCommands struct {
	*program
	opt app.RepoWriteOptions
}

func (a *program) repoCommand() *cobra.Command {
	r := &repoCommands{program: a}
	command := commandGroup(&cobra.Command{
		Use:   "repo",
		Short: "Keep, check and publish signed apt and yum repositories",
		Example: `  gdrstack repo add --repo /srv/repo --key signing.key --distro debian12 *.deb
  gdrstack repo publish --key signing.key s3://packages/testing`,
	}, r.addCommand(), r.gated(r.mergeCommand()), r.gated(r.promoteCommand()), r.gated(r.publishCommand()),
		r.listCommand(), r.historyCommand(), r.diffCommand(), r.checkCommand(),
		r.snapshotCommand(), r.rollbackCommand(), r.removeCommand(), r.pruneCommand(),
		r.recoverCommand(), r.resetDateCommand(), r.releaseCommand(), r.keyCommand(), r.serveCommand())
	for _, member := range command.Commands() {
		if slices.Contains([]string{"add", "merge", "promote", "publish", "rollback", "remove", "prune"}, member.Name()) {
			member.Flags().BoolVar(&r.opt.AllowBroken, "allow-broken", false, "go on although nodes could then not install a listed package")
		}
	}
	command.PersistentFlags().StringVar(&r.opt.Repo, "repo", "",
		"the repository: "+repo.Locations+" (default: repo in the output directory)")
	return command
}

// commandGroup makes a mistyped subcommand an error, where cobra would print help and succeed.
func commandGroup(group *cobra.Command, members ...*cobra.Command) *cobra.Command {
	group.Args = cobra.NoArgs
	group.RunE = func(command *cobra.Command, _ []string) error { return command.Help() }
	group.AddCommand(members...)
	return group
}

// A repoWrite is the work of a command that changes a repository.
type repoWrite func(ctx context.Context, args []string) (repo.Change, error)

// writing gives a command the --key flag, and has it run write and print the change.
func (r *repoCommands) writing(command *cobra.Command, write repoWrite) *cobra.Command {
	r.keyFlag(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		change, err := write(command.Context(), args)
		if err != nil {
			return err
		}
		return r.showChange(change)
	}
	return command
}

func (r *repoCommands) keyFlag(command *cobra.Command) {
	command.Flags().StringVar(&r.opt.KeyFile, "key", "", "the private signing key (default: the text in $"+app.KeyVariable+")")
}

func (r *repoCommands) showChange(change repo.Change) error {
	return show(r.program, change, func(w io.Writer) {
		printDifference(w, change.Added, change.Removed)
		if len(change.Deleted) > 0 {
			fmt.Fprintf(w, "deleted %d files\n", len(change.Deleted))
		}
		outcome := "nothing changed"
		if change.Written {
			outcome = "written"
		}
		fmt.Fprintf(w, "%s; the repository is at revision @%d\n", outcome, change.Revision)
	})
}

// creating is writing for a command that may make the repository.
func (r *repoCommands) creating(command *cobra.Command, write repoWrite) *cobra.Command {
	command.Flags().StringVar(&r.opt.Name, "name", "", "a new repository's name, in the nodes' file names and apt's Origin")
	r.urlFlag(command)
	return r.writing(command, write)
}

// gated gives a command that takes a build's packages the flag that gets past verify's verdict.
func (r *repoCommands) gated(command *cobra.Command) *cobra.Command {
	command.Flags().BoolVar(&r.opt.Unverified, "unverified", false, "take a build whose last verify failed, or that lacks a pass which the stack requires")
	return command
}

func (r *repoCommands) urlFlag(command *cobra.Command) {
	command.Flags().StringVar(&r.opt.URL, "url", "", "where nodes find the repository; it is remembered")
}

func printDifference(w io.Writer, added, removed []repo.Package) {
	for _, pkg := range removed {
		fmt.Fprintln(w, "-", pkg)
	}
	for _, pkg := range added {
		fmt.Fprintln(w, "+", pkg)
	}
}
