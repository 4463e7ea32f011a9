package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"gdrstack/pipeline/internal/app"
	"gdrstack/pipeline/internal/report"
)

func (a *program) buildCommand() *cobra.Command {
	var opt app.BuildOptions
	command := &cobra.Command{
		Use:   "build",
		Short: "Build the stack into packages and a signed repository",
		Example: "  gdrstack build\n  gdrstack build -f site.yaml --only ucx\n" +
			"  gdrstack build --locked --shard 2/4 --cache-from ../cache --cache-to ../cache",
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return a.build(command.Context(), opt) },
	}
	flags := command.Flags()
	flags.StringSliceVar(&opt.Only, "only", nil, "build only these components, and what they need")
	flags.StringVar(&opt.Shard, "shard", "", "build only the shard I/N")
	jobsFlag(command, &opt.Jobs)
	flags.BoolVar(&opt.Strict, "strict", false, "stop if any combination is refused")
	flags.BoolVar(&opt.Locked, "locked", false, "stop if the lock is missing or out of date")
	offlineFlag(command, &opt.Offline)
	flags.BoolVar(&opt.Overwrite, "overwrite", false, "build into an output that holds another repository or other files, and destroy them")
	flags.StringArrayVar(&opt.CacheFrom, "cache-from", nil, "first import a cache: a directory, a .tar bundle or oci://registry/repository:tag")
	flags.StringVar(&opt.CacheTo, "cache-to", "", "afterwards export this build's results to such a place")
	keyFlag(command, &opt.KeyFile)
	engineFlags(command, &opt.Engines)
	return command
}

func (a *program) build(ctx context.Context, opt app.BuildOptions) error {
	progress := a.startProgress()
	opt.Planned, opt.Events = a.noteProblems, progress.event
	built, err := app.Build(ctx, a.env(), opt)
	progress.stop()
	if built == nil || ctx.Err() != nil {
		return err
	}
	return errors.Join(err, show(a, built.Report, func(w io.Writer) { a.printBuild(w, built) }))
}

func (a *program) printBuild(w io.Writer, r *app.Built) {
	fmt.Fprintf(w, "%d built, %d cached, %d failed, %d skipped; %d packages in %s\n",
		r.Count(report.Built), r.Count(report.Cached), r.Count(report.Failed), r.Count(report.Skipped),
		len(r.Packages()), filepath.Join(a.outDir, "packages"))
	if len(r.Setup) == 0 {
		return
	}
	fmt.Fprintln(w, "\nTo use them, run these lines on a node:")
	for _, line := range r.Setup {
		fmt.Fprintln(w, line)
	}
	if len(r.Examples) > 0 {
		fmt.Fprintf(w, "\nThen install, for example, one of:\n  %s\n", strings.Join(r.Examples, "\n  "))
	}
	fmt.Fprintln(w, "\nNodes that cannot read that directory need gdrstack repo serve, or gdrstack repo publish.")
	a.suggest("read %s, and test the packages with gdrstack verify", filepath.Join(a.outDir, report.HTMLFile))
}
