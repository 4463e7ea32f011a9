package cli

import (
	"fmt"
	"io"
	"path/filepath"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"gdrstack/pipeline/internal/cache"
)

// cachePath returns the directory that --cache names, or the default one.
func (a *program) cachePath() (string, error) {
	if a.cacheDir != "" {
		return filepath.Abs(a.cacheDir)
	}
	return cache.DefaultDir()
}

func (a *program) openStore() (*cache.Store, error) {
	dir, err := a.cachePath()
	if err != nil {
		return nil, err
	}
	return cache.Open(dir)
}

// withExistingStore calls use only if there is a cache, so that looking never makes one.
func (a *program) withExistingStore(use func(*cache.Store) error) (dir string, err error) {
	if dir, err = a.cachePath(); err != nil {
		return "", err
	}
	if !cache.Exists(dir) {
		a.note("%s holds no cache", dir)
		return dir, nil
	}
	cache, err := cache.Open(dir)
	if err != nil {
		return "", err
	}
	defer cache.Close()
	return dir, use(cache)
}

func (a *program) cacheCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "cache",
		Short:   "Show the cache's size, prune it, or move it to another machine",
		Example: "  gdrstack cache\n  gdrstack cache prune --older-than 30d",
		Args:    cobra.NoArgs,
		RunE:    func(*cobra.Command, []string) error { return a.showCache() },
	}
	command.AddCommand(
		a.cacheExportCommand(),
		a.cacheImportCommand(),
		a.cachePruneCommand(),
	)
	return command
}

func (a *program) showCache() error {
	var usage cache.Usage
	dir, err := a.withExistingStore(func(cache *cache.Store) (err error) {
		usage, err = cache.Usage()
		return err
	})
	if err != nil {
		return err
	}
	result := struct {
		Dir   string      `json:"dir"`
		Bytes int64       `json:"bytes"`
		Kinds cache.Usage `json:"kinds"`
	}{dir, usage.Bytes(), usage}
	return show(a, result, func(w io.Writer) {
		fmt.Fprintf(w, "%s\n\n", dir)
		table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
		row := func(kind string, amount cache.Amount, holds string) {
			fmt.Fprintf(table, "%s\t%d\t%s\t%s\n", kind, amount.Count, cache.FormatSize(amount.Bytes), holds)
		}
		fmt.Fprintln(table, "KIND\tCOUNT\tSIZE\tHOLDS")
		row("files", usage.Blobs, "downloads, base roots, packages")
		row("trees", usage.Trees, "what jobs built or unpacked")
		row("records", usage.Records, "which inputs gave which results")
		row("engine", usage.Engine, "the embedded engine's layers")
		fmt.Fprintf(table, "total\t\t%s\n", cache.FormatSize(usage.Bytes()))
		table.Flush()
	})
}
