package cli

import (
	"fmt"
	"io"
	"regexp"
	"time"

	"github.com/docker/go-units"
	"github.com/spf13/cobra"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/cache"
)

func (a *program) cachePruneCommand() *cobra.Command {
	var (
		opt       cache.PruneOptions
		olderThan age
		maxSize   string
	)
	command := &cobra.Command{
		Use:     "prune",
		Short:   "Remove what was used least recently",
		Long:    "Remove what was used least recently. What a running gdrstack may need stays.",
		Example: "  gdrstack cache prune --older-than 30d\n  gdrstack cache prune --max-size 50G --dry-run",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if command.Flags().Changed("older-than") {
				opt.UnusedSince = time.Now().Add(-time.Duration(olderThan))
			}
			if err := setPruneLimits(&opt, maxSize); err != nil {
				return err
			}
			return a.pruneCache(opt)
		},
	}
	flags := command.Flags()
	flags.Var(&olderThan, "older-than", "remove what was not used for this `age`, such as 12h, 30d or 8w")
	flags.StringVar(&maxSize, "max-size", "", "remove the least recently used until the rest fits this `size`, such as 50G")
	flags.BoolVar(&opt.All, "all", false, "remove everything")
	flags.BoolVar(&opt.DryRun, "dry-run", false, "say what would go, and remove nothing")
	return command
}

// A size needs a unit: a bare 30, read as bytes, would empty the cache.
var cacheSizePattern = regexp.MustCompile(`(?i)^\d{1,6}(\.\d+)? ?([kmgt](i?b)?|b)$`)

func setPruneLimits(opt *cache.PruneOptions, maxSize string) error {
	switch limited := !opt.UnusedSince.IsZero() || maxSize != ""; {
	case !limited && !opt.All:
		return diag.Usage("cache prune needs a limit").WithFix("add --older-than 30d, --max-size 50G or --all")
	case limited && opt.All:
		return diag.Usage("--all removes everything, so it takes no other limit").WithFix("leave out --all, or the limit")
	}
	if maxSize != "" {
		bytes, err := units.RAMInBytes(maxSize)
		if err != nil || !cacheSizePattern.MatchString(maxSize) {
			return diag.Usage("--max-size %q is not a size", maxSize).WithFix("write a number and K, M, G or T, such as 50G")
		}
		opt.MaxBytes, opt.All = bytes, bytes == 0
	}
	return nil
}

func (a *program) pruneCache(opt cache.PruneOptions) error {
	result := struct {
		DryRun bool `json:"dry_run"`
		cache.Pruned
	}{DryRun: opt.DryRun}
	_, err := a.withExistingStore(func(cache *cache.Store) (err error) {
		result.Pruned, err = cache.Prune(opt)
		return err
	})
	if err != nil {
		return err
	}
	if result.InUse != (cache.Usage{}) {
		a.note("%s is in use by a running gdrstack, and stays", cache.FormatSize(result.InUse.Bytes()))
	}
	return show(a, result, func(w io.Writer) {
		verb, removed := "removed", result.Removed
		if opt.DryRun {
			verb = "would remove"
		}
		fmt.Fprintf(w, "%s %s (files: %d, trees: %d, records: %d, engine: %d), leaving %s\n", verb, cache.FormatSize(removed.Bytes()),
			removed.Blobs.Count, removed.Trees.Count, removed.Records.Count, removed.Engine.Count, cache.FormatSize(result.Left.Bytes()))
	})
}
