package cli

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"gdrstack/pipeline/internal/app"
	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/repo"
	"gdrstack/pipeline/internal/repo/publish"
)

func (r *repoApp) addCommand() *cobra.Command {
	var distro string
	command := r.creating(&cobra.Command{
		Use:   "add --repo DIR --key FILE --distro NAME PACKAGE...",
		Short: "Add deb and rpm files",
		Long: "Add all of the packages or none. The same bytes again change nothing, and the same name and\n" +
			"version with other bytes is refused. The repository's copy of an rpm is signed with the key.",
		Example: "  gdrstack repo add --repo /srv/repo --key signing.key --distro rocky9 *.rpm",
		Args:    cobra.MinimumNArgs(1),
	}, func(ctx context.Context, target *repo.Repo, files []string) (repo.Change, error) {
		inputs := make([]repo.Input, len(files))
		for i, file := range files {
			inputs[i] = repo.Input{Path: file, Distro: distro}
		}
		return target.Add(ctx, inputs, r.options)
	})
	command.Flags().StringVar(&distro, "distro", "", "the distro that the packages are for, such as debian12")
	command.Flags().StringSliceVar(&r.options.Arches, "arch", nil, "architectures that get an index even if no package is built for them")
	_ = command.MarkFlagRequired("distro") // The flag exists.
	return command
}

func (r *repoApp) mergeCommand() *cobra.Command {
	return r.creating(&cobra.Command{
		Use:     "merge --repo DIR --key FILE SOURCE...",
		Short:   "Add every package of other repositories",
		Example: "  gdrstack repo merge --repo out/repo --key signing.key shard-*/repo",
		Args:    cobra.MinimumNArgs(1),
	}, func(ctx context.Context, target *repo.Repo, locations []string) (repo.Change, error) {
		sources := make([]*repo.Repo, len(locations))
		for i, location := range locations {
			var err error
			if sources[i], err = publish.Open(location, os.Getenv); err != nil {
				return repo.Change{}, err
			}
		}
		return target.Merge(ctx, sources, r.options)
	})
}

func (r *repoApp) promoteCommand() *cobra.Command {
	var from, distro string
	command := r.creating(&cobra.Command{
		Use:   "promote --repo STABLE --key FILE --from TESTING [NAME[=VERSION]...]",
		Short: "Add chosen packages of another repository, with those that they require",
		Example: `  gdrstack repo promote --repo /srv/stable --key signing.key --from /srv/testing/snapshots/week-12
  gdrstack repo promote --repo /srv/stable --key signing.key --from /srv/testing 'site-openmpi*'`,
	}, func(ctx context.Context, target *repo.Repo, patterns []string) (repo.Change, error) {
		source, err := publish.Open(from, os.Getenv)
		if err != nil {
			return repo.Change{}, err
		}
		return target.Promote(ctx, source, repo.Filter{Distro: distro, Patterns: patterns}, r.options)
	})
	command.Flags().StringVar(&from, "from", "", "the repository or the snapshot's directory to take from")
	command.Flags().StringVar(&distro, "distro", "", "take only this distro's packages")
	_ = command.MarkFlagRequired("from") // The flag exists.
	return command
}

func (r *repoApp) publishCommand() *cobra.Command {
	var exact bool
	command := r.creating(&cobra.Command{
		Use:   "publish [--repo DIR --key FILE DESTINATION]",
		Short: "Add this repository to the one in a directory or at s3://BUCKET/PREFIX",
		Long: "Copy the packages, snapshots, sources/ and attest/ that the destination lacks.\n" +
			"What was rolled back or pruned at the destination stays unlisted, unless --exact is given.\n" +
			"With no destination, check the build against the lock, and send it where publish in the stack says.\n" +
			"For S3, set $AWS_ACCESS_KEY_ID and $AWS_SECRET_ACCESS_KEY, and $AWS_ENDPOINT_URL outside AWS.",
		Example: "  gdrstack repo publish\n  gdrstack repo publish --from shards\n" +
			"  gdrstack repo publish --key signing.key --url https://packages.example.org/testing s3://packages/testing",
		Args: cobra.MaximumNArgs(1),
	}, func(ctx context.Context, _ *repo.Repo, args []string) (repo.Change, error) {
		if err := app.RefuseKeyIn(args[0], r.keyFile); err != nil {
			return repo.Change{}, err
		}
		return publish.To(ctx, r.where(), args[0], publish.Options{Options: r.options, Exact: exact, Getenv: os.Getenv})
	})
	command.Flags().BoolVar(&exact, "exact", false, "make the destination list just what this repository does, undoing any rollback or prune there")
	return command
}

func (r *repoApp) snapshotCommand() *cobra.Command {
	var remove bool
	command := r.writing(&cobra.Command{
		Use:     "snapshot --repo DIR --key FILE NAME",
		Short:   "Freeze the repository at snapshots/NAME",
		Example: "  gdrstack repo snapshot --repo /srv/repo --key signing.key week-12",
		Args:    cobra.ExactArgs(1),
	}, func(ctx context.Context, target *repo.Repo, args []string) (repo.Change, error) {
		if remove {
			return target.DeleteSnapshot(ctx, args[0], r.options)
		}
		change, err := target.Snapshot(ctx, args[0], r.options)
		if err != nil {
			return change, err
		}
		setup, err := target.InSnapshot(args[0]).Setup(ctx, "")
		for _, line := range setup.Lines {
			r.note("%s", line)
		}
		return change, err
	})
	command.Flags().BoolVar(&remove, "delete", false, "delete the snapshot; its name cannot be used again")
	return command
}

func (r *repoApp) rollbackCommand() *cobra.Command {
	return r.writing(&cobra.Command{
		Use:   "rollback --repo DIR --key FILE [@REVISION | SNAPSHOT]",
		Short: "List the packages of an earlier revision or a snapshot again",
		Long:  "With no argument, undo the last change of packages, even if that was a rollback.",
		Example: `  gdrstack repo rollback --repo s3://packages/stable --key signing.key
  gdrstack repo rollback --repo /srv/repo --key signing.key @41`,
		Args: cobra.MaximumNArgs(1),
	}, func(ctx context.Context, target *repo.Repo, args []string) (repo.Change, error) {
		return target.Rollback(ctx, repo.Point(append(args, "")[0]), r.options)
	})
}

func (r *repoApp) pruneCommand() *cobra.Command {
	policy := repo.Policy{Grace: repo.Grace}
	var dryRun bool
	command := r.writing(&cobra.Command{
		Use:   "prune --repo DIR --key FILE",
		Short: "Unlist old versions, and delete files that no index has named for a while",
		Long:  "Snapshots keep their files.",
		Example: `  gdrstack repo prune --repo /srv/repo --keep 3 --dry-run
  gdrstack repo prune --repo /srv/repo --keep 3 --key signing.key`,
		Args: cobra.NoArgs,
		PreRunE: func(command *cobra.Command, _ []string) error {
			if command.Flags().Changed("keep") && policy.Keep < 1 {
				return diag.Usage("--keep must be 1 or more")
			}
			return nil
		},
	}, func(ctx context.Context, target *repo.Repo, _ []string) (repo.Change, error) {
		return target.Prune(ctx, policy, r.options)
	})
	prune := command.RunE
	command.RunE = func(command *cobra.Command, args []string) error {
		if dryRun {
			return r.planPrune(command.Context(), policy)
		}
		return prune(command, args)
	}
	command.Flags().IntVar(&policy.Keep, "keep", 0, "how many versions of each package stay listed (default: all)")
	command.Flags().Var((*age)(&policy.Grace), "grace", "how long a file outlives the last index that named it, such as 12h, 30d or 8w")
	command.Flags().BoolVar(&dryRun, "dry-run", false, "show what would go, and change nothing")
	return command
}

func (r *repoApp) planPrune(ctx context.Context, policy repo.Policy) error {
	target, err := r.open()
	if err != nil {
		return err
	}
	plan, err := target.PlanPrune(ctx, policy)
	if err != nil {
		return err
	}
	return show(r.program, plan, func(w io.Writer) {
		printDifference(w, nil, plan.Removed)
		for _, name := range plan.Deleted {
			fmt.Fprintln(w, "delete", name)
		}
		fmt.Fprintf(w, "would unlist %d packages and delete %d files\n", len(plan.Removed), len(plan.Deleted))
	})
}
