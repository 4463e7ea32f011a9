package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/build"
	"gdrstack/pipeline/internal/cache/transfer"
	"gdrstack/pipeline/internal/input/provision"
	"gdrstack/pipeline/internal/plan"
	"gdrstack/pipeline/internal/repo"
	"gdrstack/pipeline/internal/report"
)

type buildFlags struct {
	session   provision.Options
	options   build.Options
	strict    bool
	shard     string
	keyFile   string
	cacheFrom []string
	cacheTo   string
}

func (a *app) buildCommand() *cobra.Command {
	var f buildFlags
	command := &cobra.Command{
		Use:   "build",
		Short: "Build the stack into packages and a signed repository",
		Example: "  gdrstack build\n  gdrstack build -f site.yaml --only ucx\n" +
			"  gdrstack build --locked --shard 2/4 --cache-from ../cache --cache-to ../cache",
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return a.build(command.Context(), f) },
	}
	flags := command.Flags()
	flags.StringSliceVar(&f.options.Only, "only", nil, "build only these components, and what they need")
	flags.StringVar(&f.shard, "shard", "", "build only the shard I/N")
	flags.IntVarP(&f.options.Jobs, "jobs", "j", 0, "the number of cores to use (default: all)")
	flags.BoolVar(&f.strict, "strict", false, "stop if any combination is refused")
	flags.BoolVar(&f.session.Locked, "locked", false, "stop if the lock is missing or out of date")
	flags.BoolVar(&f.session.Offline, "offline", false, "use only what the cache holds")
	flags.StringArrayVar(&f.cacheFrom, "cache-from", nil, "first import a cache: a directory, a .tar bundle or oci://registry/repository:tag")
	flags.StringVar(&f.cacheTo, "cache-to", "", "afterwards export this build's results to such a place")
	keyFlag(command, &f.keyFile)
	engineFlags(command, &f.session)
	return command
}

func (a *app) build(ctx context.Context, f buildFlags) (err error) {
	if f.options.Shard, err = plan.ParseShard(f.shard); err != nil {
		return err
	}
	if f.options.Jobs < 0 {
		return diag.Usage("--jobs cannot be negative")
	}
	if f.cacheTo != "" {
		if err := transfer.Check(f.cacheTo); err != nil {
			return err
		}
	}
	f.session.Import = f.cacheFrom
	progress := a.startProgress()
	defer progress.stop()
	f.options.Out, f.options.Events = a.outDir, progress.event

	return a.withSession(ctx, f.session, f.strict, func(session *provision.Session, planned *plan.Plan) (err error) {
		a.noteProblems(planned)
		if f.options.Key, f.options.KeyConfigured, err = build.Key(session.Project, a.keySettings(f.keyFile)); err != nil {
			return err
		}
		prepared, err := build.Prepare(ctx, session, planned, f.options)
		if err != nil {
			return err
		}
		record, err := prepared.Run(ctx)
		progress.stop()
		if record == nil || ctx.Err() != nil {
			return err
		}
		if f.cacheTo != "" {
			summary, exportErr := transfer.Export(ctx, session.Store, prepared.Results(), f.cacheTo, session.Fetcher)
			if err = errors.Join(err, exportErr); exportErr == nil {
				a.note("exported %s", summary)
			}
		}
		return errors.Join(err, show(a, record, func(w io.Writer) { a.printBuild(w, record) }))
	})
}

func (a *app) printBuild(w io.Writer, r *report.Report) {
	fmt.Fprintf(w, "%d built, %d cached, %d failed, %d skipped; %d packages in %s\n",
		r.Count(report.Built), r.Count(report.Cached), r.Count(report.Failed), r.Count(report.Skipped), len(r.Packages()), filepath.Join(a.outDir, "packages"))
	lines, err := repo.Instructions(filepath.Join(a.outDir, build.RepoDir))
	if err != nil || r.Count(report.Failed) > 0 {
		return // there is no repository, or none to recommend
	}
	fmt.Fprintln(w)
	for _, line := range lines {
		fmt.Fprintln(w, line)
	}
	const shown = 6
	var names []string
	for _, pkg := range r.Metas {
		if pkg.Role == report.Meta && !slices.Contains(names, pkg.Name) && len(names) < shown {
			names = append(names, pkg.Name)
		}
	}
	if len(names) > 0 {
		fmt.Fprintf(w, "\nThen install, for example, one of:\n  %s\n", strings.Join(names, "\n  "))
	}
	fmt.Fprintln(w, "\nNodes that cannot read that directory need gdrstack repo serve, or gdrstack repo publish.")
}
