package cli

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"gdrstack/pipeline/internal/app"
	"gdrstack/pipeline/internal/base/disk"
)

func (a *program) cacheCommand() *cobra.Command {
	command := &cobra.Command{
		Use:         "cache",
		Short:       "Show the cache's size, prune it, or move it to another machine",
		Example:     "  gdrstack cache\n  gdrstack cache prune --older-than 30d",
		Args:        cobra.NoArgs,
		Annotations: map[string]string{readsLayers: ""},
		RunE:        func(command *cobra.Command, _ []string) error { return a.showCache(command.Context()) },
	}
	command.AddCommand(
		a.cacheExportCommand(),
		a.cacheImportCommand(),
		a.cachePruneCommand(),
	)
	return command
}

func (a *program) showCache(ctx context.Context) error {
	usage, err := app.MeasureCache(ctx, a.env())
	if err != nil {
		return err
	}
	return showRows(a, usage, func(w io.Writer) {
		row := func(kind string, amount app.CacheAmount, holds string) {
			fmt.Fprintf(w, "%s\t%d\t%s\t%s\n", kind, amount.Count, disk.FormatSize(amount.Bytes), holds)
		}
		fmt.Fprintf(w, "%s\n\nKIND\tCOUNT\tSIZE\tHOLDS\n", usage.Dir)
		row("files", usage.Kinds.Blobs, "downloads, base roots, packages")
		row("trees", usage.Kinds.Trees, "what jobs built or unpacked")
		row("records", usage.Kinds.Records, "which inputs gave which results")
		row("engine", usage.Kinds.Engine, "the embedded engine's layers")
		fmt.Fprintf(w, "total\t\t%s\n", disk.FormatSize(usage.Bytes))
	})
}

func (a *program) cacheExportCommand() *cobra.Command {
	var opt app.ExportOptions
	command := &cobra.Command{
		Use:     "export TO",
		Short:   "Write every locked input of the stack to a bundle, for build --offline",
		Example: "  gdrstack cache export inputs.tar\n  gdrstack build --offline --cache-from inputs.tar",
		Args:    cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			opt.To = args[0]
			summary, err := app.ExportCache(command.Context(), a.env(), opt)
			if err != nil {
				return err
			}
			return show(a, summary, func(w io.Writer) { fmt.Fprintf(w, "exported %s\n", summary) })
		},
	}
	offlineFlag(command, &opt.Offline)
	engineFlags(command, &opt.Engines)
	return command
}

func (a *program) cacheImportCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "import FROM",
		Short:   "Add a bundle, or a cache exported to a directory or a registry",
		Example: "  gdrstack cache import inputs.tar\n  gdrstack cache import oci://registry.example.org/hpc/cache:main",
		Args:    cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			summary, err := app.ImportCache(command.Context(), a.env(), app.ImportOptions{From: args[0]})
			if err != nil {
				return err
			}
			return show(a, summary, func(w io.Writer) { fmt.Fprintf(w, "imported %s\n", summary) })
		},
	}
}

func (a *program) cachePruneCommand() *cobra.Command {
	var (
		opt       app.PruneCacheOptions
		olderThan age
	)
	command := &cobra.Command{
		Use:         "prune",
		Short:       "Remove what was used least recently",
		Long:        "Remove what was used least recently. What a running gdrstack may need stays.",
		Example:     "  gdrstack cache prune --older-than 30d\n  gdrstack cache prune --max-size 50G --dry-run",
		Args:        cobra.NoArgs,
		Annotations: map[string]string{readsLayers: ""},
		RunE: func(command *cobra.Command, _ []string) error {
			if command.Flags().Changed("older-than") {
				opt.UnusedSince = time.Now().Add(-time.Duration(olderThan))
			}
			return a.pruneCache(command.Context(), opt)
		},
	}
	flags := command.Flags()
	flags.Var(&olderThan, "older-than", "remove what was not used for this `age`, such as 12h, 30d or 8w")
	flags.StringVar(&opt.MaxSize, "max-size", "", "remove the least recently used until the rest fits this `size`, such as 50G")
	flags.BoolVar(&opt.All, "all", false, "remove everything")
	flags.BoolVar(&opt.DryRun, "dry-run", false, "say what would go, and remove nothing")
	return command
}

func (a *program) pruneCache(ctx context.Context, opt app.PruneCacheOptions) error {
	result, err := app.PruneCache(ctx, a.env(), opt)
	if err != nil {
		return err
	}
	return show(a, result, func(w io.Writer) {
		verb, removed := "removed", result.Removed
		if result.DryRun {
			verb = "would remove"
		}
		fmt.Fprintf(w, "%s %s (files: %d, trees: %d, records: %d, engine: %d), leaving %s\n", verb, disk.FormatSize(removed.Bytes()),
			removed.Blobs.Count, removed.Trees.Count, removed.Records.Count, removed.Engine.Count, disk.FormatSize(result.Left.Bytes()))
	})
}
