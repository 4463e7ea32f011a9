package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"gdrstack/pipeline/internal/app"
	"gdrstack/pipeline/internal/input/project"
	"gdrstack/pipeline/internal/input/provision"
	"gdrstack/pipeline/internal/input/settings"
	"gdrstack/pipeline/internal/plan"
	"gdrstack/pipeline/internal/report"
	"gdrstack/pipeline/internal/watch"
)

type watchResult struct {
	Releases []watch.Release `json:"releases"`
	Jobs     []plannedJob    `json:"jobs"`
	Refused  []*plan.Problem `json:"refused"`
	Warnings []*plan.Problem `json:"warnings"`
	Failed   []watch.Failure `json:"failed"`
	Updated  []string        `json:"updated"`
}

func (a *program) watchCommand() *cobra.Command {
	var update bool
	command := &cobra.Command{
		Use:   "watch",
		Short: "Find new drivers, kernels, CUDA, OFED and component releases",
		Long: "Read the vendors' indexes for the ranges under watch in the stack file, and for kernel: latest.\n" +
			"It needs no engine. It exits 1 when a source is down, and then --update changes nothing.",
		Example: "  gdrstack watch\n  gdrstack watch --update && gdrstack lock && gdrstack build",
		Args:    cobra.NoArgs,
		RunE:    func(command *cobra.Command, _ []string) error { return a.watch(command.Context(), update) },
	}
	command.Flags().BoolVar(&update, "update", false, "write the new releases into the stack file, and latest kernels into the lock")
	return command
}

func (a *program) watch(ctx context.Context, update bool) error {
	loaded, err := project.Load(a.stackFile)
	if err != nil {
		return err
	}
	opt := provision.Options{Notice: a.notice}
	if opt.Settings, err = settings.Load(app.ConfigDir(), os.Getenv); err != nil {
		return err
	}
	if opt.Cache, err = a.openStore(); err != nil {
		return err
	}
	defer opt.Cache.Close()
	// A session's fetcher knows the stack's mirrors and the default ones.
	fetcher := provision.Open(loaded, opt).Fetcher
	news, err := watch.Check(ctx, loaded, watch.Options{Fetcher: fetcher, Arch: runtime.GOARCH, GitHubToken: os.Getenv(watch.TokenVariable)})
	if err != nil {
		return err
	}
	var updated []string
	if err = news.Err(); update {
		updated, err = news.Update()
	}
	return errors.Join(err, show(a, watchResultOf(news, updated), func(w io.Writer) {
		printNews(w, news)
		taken := slices.ContainsFunc(news.Releases, func(r watch.Release) bool { return r.Status == watch.New })
		switch {
		case len(updated) > 0:
			fmt.Fprintf(w, "\nupdated %s; next, run gdrstack lock\n", strings.Join(updated, " and "))
		case err != nil:
		case len(news.Releases) == 0:
			fmt.Fprintln(w, "nothing new")
		case taken && update:
			fmt.Fprintln(w, "\nthe lock has no such kernel to move; run gdrstack lock")
		case taken:
			fmt.Fprintln(w, "\nto take what is new, run gdrstack watch --update")
		}
	}))
}

func watchResultOf(news *watch.News, updated []string) watchResult {
	result := watchResult{
		Releases: append([]watch.Release{}, news.Releases...), Failed: append([]watch.Failure{}, news.Failures...), Updated: append([]string{}, updated...),
		Jobs: []plannedJob{}, Refused: append([]*plan.Problem{}, news.Refused...), Warnings: append([]*plan.Problem{}, news.Warnings...),
	}
	for _, job := range news.Jobs {
		result.Jobs = append(result.Jobs, jobOf(job))
	}
	return result
}

func printNews(w io.Writer, news *watch.News) {
	for _, r := range news.Releases {
		fmt.Fprintf(w, "%-10s  %s %s (%s, after %s)\n", r.Status, r.Watch, r.Version, plan.Label(r.Range, r.Target), cmp.Or(r.After, "no locked one"))
		if len(r.Reasons) > 0 {
			fmt.Fprintf(w, "    %s\n", strings.Join(plan.Abridge(r.Reasons, maxPerRule), "\n    "))
		}
	}
	if len(news.Jobs) > 0 {
		fmt.Fprintf(w, "\n%s to build:\n", report.Counted(len(news.Jobs), "new job"))
		printJobs(w, news.Jobs)
	}
	if len(news.Warnings)+len(news.Refused) > 0 {
		fmt.Fprintln(w)
		varying := plan.VaryingAxes(news.Plan.Cells)
		printProblems(w, report.StateWarning, news.Warnings, varying)
		printProblems(w, report.StateRefused, news.Refused, varying)
	}
}
