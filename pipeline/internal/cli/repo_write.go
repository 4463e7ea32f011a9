package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"gdrstack/pipeline/internal/app"
	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/base/shell"
	"gdrstack/pipeline/internal/repo"
)

func (r *repoCommands) addCommand() *cobra.Command {
	var opt app.RepoAddOptions
	command := r.creating(&cobra.Command{
		Use:   "add --repo DIR --key FILE --distro NAME PACKAGE...",
		Short: "Add deb and rpm files",
		Long: "Add all of the packages or none. The same bytes again change nothing, and the same name and\n" +
			"version with other bytes is refused. The repository's copy of an rpm is signed with the key.",
		Example: "  gdrstack repo add --repo /srv/repo --key signing.key --distro rocky9 *.rpm",
		Args:    cobra.MinimumNArgs(1),
	}, func(ctx context.Context, args []string) (repo.Change, error) {
		opt.RepoWriteOptions, opt.Files = r.opt, args
		return app.RepoAdd(ctx, r.env(), opt)
	})
	command.Flags().StringVar(&opt.Distro, "distro", "", "the distro that the packages are for, such as debian12")
	command.Flags().StringSliceVar(&opt.Arches, "arch", nil, "architectures that get an index even if no package is built for them")
	_ = command.MarkFlagRequired("distro") // The flag exists.
	return command
}

func (r *repoCommands) mergeCommand() *cobra.Command {
	return r.creating(&cobra.Command{
		Use:     "merge --repo DIR --key FILE SOURCE...",
		Short:   "Add every package of other repositories",
		Example: "  gdrstack repo merge --repo out/repo --key signing.key shard-*/repo",
		Args:    cobra.MinimumNArgs(1),
	}, func(ctx context.Context, args []string) (repo.Change, error) {
		return app.RepoMerge(ctx, r.env(), app.RepoMergeOptions{RepoWriteOptions: r.opt, Sources: args})
	})
}

func (r *repoCommands) promoteCommand() *cobra.Command {
	var opt app.RepoPromoteOptions
	command := r.creating(&cobra.Command{
		Use:   "promote --repo STABLE --key FILE --from TESTING [NAME[=VERSION]...]",
		Short: "Add chosen packages of another repository, with those that they require",
		Example: `  gdrstack repo promote --repo /srv/stable --key signing.key --from /srv/testing/snapshots/week-12
  gdrstack repo promote --repo /srv/stable --key signing.key --from /srv/testing 'site-openmpi*'`,
	}, func(ctx context.Context, args []string) (repo.Change, error) {
		opt.RepoWriteOptions, opt.Patterns = r.opt, args
		return app.RepoPromote(ctx, r.env(), opt)
	})
	command.Flags().StringVar(&opt.From, "from", "", "the repository or the snapshot's directory to take from")
	command.Flags().StringVar(&opt.Distro, "distro", "", "take only this distro's packages")
	_ = command.MarkFlagRequired("from") // The flag exists.
	return command
}

func (r *repoCommands) publishCommand() *cobra.Command {
	var opt app.PublishOptions
	command := r.creating(&cobra.Command{
		Use:   "publish [--repo DIR --key FILE DESTINATION]",
		Short: "Add this repository to the one in a directory, on S3 or on an ssh server",
		Long: "Copy the packages, snapshots, sources/ and attest/ that the destination lacks.\n" +
			"What was rolled back, removed or pruned at the destination stays unlisted, unless --exact is given.\n" +
			"A build is first checked against the lock. With no destination, it goes where publish in the stack says.\n" +
			"s3://BUCKET/PREFIX takes keys, a role or a profile as AWS's tools do, and $AWS_ENDPOINT_URL outside AWS.\n" +
			"sftp://[USER@]HOST[:PORT]/PATH runs ssh, with your configuration, agent and known_hosts.",
		Example: "  gdrstack repo publish\n  gdrstack repo publish --from shards\n" +
			"  gdrstack repo publish --key signing.key --url https://packages.example.org/testing s3://packages/testing\n" +
			"  gdrstack repo publish --key signing.key --url https://web.example.org/gpu sftp://web.example.org/srv/www/gpu",
		Args: cobra.MaximumNArgs(1),
	}, nil)
	command.RunE = func(command *cobra.Command, args []string) error {
		opt.RepoWriteOptions, opt.To = r.opt, firstOr(args, "")
		switch {
		case len(args) > 0 && opt.To == "":
			return diag.Usage("the repository's location is empty").WithFix("give " + repo.Locations)
		case opt.To != "" && opt.Repo != "" && len(opt.From) > 0:
			return diag.Usage("--from and --repo both say what to publish").WithFix("give one of them")
		}
		for _, flag := range []string{"repo", "name", "url", "exact"} {
			if opt.To == "" && command.Flags().Changed(flag) {
				return diag.Usage("--%s needs a destination on the command line", flag).
					WithFix("give one, or leave the flag out to follow publish in the stack")
			}
		}
		return r.publish(command.Context(), opt)
	}
	fromFlag(command, &opt.From)
	flags := command.Flags()
	flags.BoolVar(&opt.Exact, "exact", false,
		"make the destination list just what this repository does, undoing any rollback or prune there")
	flags.BoolVar(&r.opt.AllowOlder, "allow-older", false, "publish a release although the destination offers a higher one")
	flags.BoolVar(&opt.Unchecked, "unchecked", false, "publish a build that failed, is partial, or does not match the lock or the key")
	return command
}

func (r *repoCommands) publish(ctx context.Context, opt app.PublishOptions) error {
	result, err := app.Publish(ctx, r.env(), opt)
	if result == nil {
		return err
	}
	for _, one := range result.Destinations {
		if isDir := !strings.Contains(one.To, "://"); isDir && one.Written && one.Revision == 1 {
			defer r.suggest("offer it to nodes with a web server, or with gdrstack repo serve --repo %s", shell.Quote(one.To))
		}
	}
	if opt.To != "" {
		return r.showChange(result.Destinations[0].Change)
	}
	return errors.Join(err, show(r.program, result, func(w io.Writer) {
		for _, one := range result.Destinations {
			fmt.Fprintf(w, "%s: %d added, %d unlisted; the repository is at revision @%d\n",
				one.To, len(one.Added), len(one.Removed), one.Revision)
		}
	}))
}

func (r *repoCommands) removeCommand() *cobra.Command {
	var opt app.RepoRemoveOptions
	command := r.writing(&cobra.Command{
		Use:   "remove --repo DIR --key FILE NAME[=VERSION]...",
		Short: "Unlist packages",
		Long:  "Patterns take shell wildcards. The files stay until they are pruned, so a rollback lists them again.",
		Example: `  gdrstack repo remove --repo /srv/repo --key signing.key 'site-ucx-1.18*'
  gdrstack repo remove --repo /srv/repo --key signing.key --distro debian12 tool=2.0-1`,
		Args: cobra.MinimumNArgs(1),
	}, func(ctx context.Context, args []string) (repo.Change, error) {
		opt.RepoWriteOptions, opt.Patterns = r.opt, args
		return app.RepoRemove(ctx, r.env(), opt)
	})
	command.Flags().StringVar(&opt.Distro, "distro", "", "unlist only this distro's packages")
	return command
}

func (r *repoCommands) snapshotCommand() *cobra.Command {
	var remove bool
	command := r.writing(&cobra.Command{
		Use:     "snapshot --repo DIR --key FILE NAME",
		Short:   "Freeze the repository at snapshots/NAME",
		Example: "  gdrstack repo snapshot --repo /srv/repo --key signing.key week-12",
		Args:    cobra.ExactArgs(1),
	}, func(ctx context.Context, args []string) (repo.Change, error) {
		return app.RepoSnapshot(ctx, r.env(), app.RepoSnapshotOptions{RepoWriteOptions: r.opt, Snapshot: args[0], Delete: remove})
	})
	command.Flags().BoolVar(&remove, "delete", false, "delete the snapshot; its name cannot be used again")
	return command
}

func (r *repoCommands) rollbackCommand() *cobra.Command {
	return r.writing(&cobra.Command{
		Use:   "rollback --repo DIR --key FILE [@REVISION | SNAPSHOT]",
		Short: "List the packages of an earlier revision or a snapshot again",
		Long:  "With no argument, undo the last change of packages, even if that was a rollback.",
		Example: `  gdrstack repo rollback --repo s3://packages/stable --key signing.key
  gdrstack repo rollback --repo /srv/repo --key signing.key @41`,
		Args: cobra.MaximumNArgs(1),
	}, func(ctx context.Context, args []string) (repo.Change, error) {
		return app.RepoRollback(ctx, r.env(), app.RepoRollbackOptions{RepoWriteOptions: r.opt, To: firstOr(args, "")})
	})
}

func (r *repoCommands) pruneCommand() *cobra.Command {
	opt := app.RepoPruneOptions{Policy: repo.Policy{Grace: repo.Grace}}
	command := &cobra.Command{
		Use:   "prune --repo DIR --key FILE",
		Short: "Unlist old versions, and delete files that no index has named for a while",
		Long:  "Snapshots keep their files.",
		Example: `  gdrstack repo prune --repo /srv/repo --keep 3 --dry-run
  gdrstack repo prune --repo /srv/repo --keep 3 --key signing.key`,
		Args: cobra.NoArgs,
		PreRunE: func(command *cobra.Command, _ []string) error {
			if command.Flags().Changed("keep") && opt.Keep < 1 {
				return diag.Usage("--keep must be 1 or more")
			}
			return nil
		},
		RunE: func(command *cobra.Command, _ []string) error { return r.prune(command.Context(), opt) },
	}
	r.keyFlag(command)
	command.Flags().IntVar(&opt.Keep, "keep", 0, "how many versions of each package stay listed (default: all)")
	command.Flags().BoolVar(&opt.KeepRequired, "keep-required", false, "also keep the older versions that a package which stays requires")
	command.Flags().Var((*age)(&opt.Grace), "grace", "how long a file outlives the last index that named it, such as 12h, 30d or 8w")
	command.Flags().BoolVar(&opt.DryRun, "dry-run", false, "show what would go, and change nothing")
	return command
}

func (r *repoCommands) prune(ctx context.Context, opt app.RepoPruneOptions) error {
	opt.RepoWriteOptions = r.opt
	change, err := app.RepoPrune(ctx, r.env(), opt)
	if err != nil {
		return err
	}
	if !opt.DryRun {
		return r.showChange(change)
	}
	return show(r.program, change, func(w io.Writer) {
		printDifference(w, nil, change.Removed)
		for _, name := range change.Deleted {
			fmt.Fprintln(w, "delete", name)
		}
		fmt.Fprintf(w, "would unlist %d packages and delete %d files\n", len(change.Removed), len(change.Deleted))
	})
}

func (r *repoCommands) releaseCommand() *cobra.Command {
	command := r.writing(&cobra.Command{
		Use:     "release --repo DIR --key FILE",
		Short:   "Add a package that installs the keys and the source entry",
		Long:    "Each distro gets NAME-release. Later writes renew it whenever the keys or the URL change.",
		Example: "  gdrstack repo release --repo /srv/repo --key signing.key --url https://packages.example.org",
		Args:    cobra.NoArgs,
	}, func(ctx context.Context, _ []string) (repo.Change, error) {
		return app.RepoRelease(ctx, r.env(), r.opt)
	})
	r.urlFlag(command)
	return command
}

func (r *repoCommands) recoverCommand() *cobra.Command {
	command := r.writing(&cobra.Command{
		Use:     "recover --repo DIR --key FILE",
		Short:   "Bring an old, damaged or missing catalog in line with the signed indexes",
		Long:    "Nodes are offered what they were, and no package is deleted. The revisions in between are lost.",
		Example: "  gdrstack repo recover --repo /srv/repo --key signing.key",
		Args:    cobra.NoArgs,
	}, func(ctx context.Context, _ []string) (repo.Change, error) {
		return app.RepoRecover(ctx, r.env(), r.opt)
	})
	command.Flags().StringVar(&r.opt.Name, "name", "", "the repository's name, if neither a catalog nor a ready file tells it")
	r.urlFlag(command)
	return command
}

func (r *repoCommands) resetDateCommand() *cobra.Command {
	return r.writing(&cobra.Command{
		Use:     "reset-date --repo DIR --key FILE",
		Short:   "Bring a date that lies in the future back to the present",
		Long:    "Run it where the clock is right. Any other date stays as it is.",
		Example: "  gdrstack repo reset-date --repo /srv/repo --key signing.key",
		Args:    cobra.NoArgs,
	}, func(ctx context.Context, _ []string) (repo.Change, error) {
		return app.RepoResetDate(ctx, r.env(), r.opt)
	})
}
