package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"gdrstack/pipeline/internal/app"
	"gdrstack/pipeline/internal/plan"
	"gdrstack/pipeline/internal/report"
)

type watchResult struct {
	Releases  []app.Release      `json:"releases"`
	Jobs      []plannedJob       `json:"jobs"`
	Refused   []*plan.Problem    `json:"refused"`
	Warnings  []*plan.Problem    `json:"warnings"`
	Failed    []app.WatchFailure `json:"failed"`
	Updated   []string           `json:"updated"`
	Waiting   []app.Wait         `json:"waiting,omitempty"`
	Unchecked []app.WatchFailure `json:"unchecked,omitempty"`
}

func (a *program) watchCommand() *cobra.Command {
	var opt app.WatchOptions
	command := &cobra.Command{
		Use:   "watch",
		Short: "Find new drivers, kernels, CUDA, OFED and component releases",
		Long: "Read the vendors' indexes for the ranges under watch in the stack file, and for kernel: latest.\n" +
			"It needs no engine. It exits 1 when a source is down, and then --update changes nothing.",
		Example: "  gdrstack watch\n  gdrstack watch --update && gdrstack lock && gdrstack build",
		Args:    cobra.NoArgs,
		RunE:    func(command *cobra.Command, _ []string) error { return a.watch(command.Context(), opt) },
	}
	command.Flags().BoolVar(&opt.Update, "update", false, "write the new releases into the stack file, and latest kernels into the lock")
	return command
}

func (a *program) watch(ctx context.Context, opt app.WatchOptions) error {
	news, err := app.Watch(ctx, a.env(), opt)
	if news == nil {
		return err
	}
	return errors.Join(err, show(a, watchResultOf(news), func(w io.Writer) {
		printNews(w, news)
		switch {
		case len(news.Updated) > 0:
			fmt.Fprintf(w, "\nupdated %s; next, run gdrstack lock\n", strings.Join(news.Updated, " and "))
		case err != nil:
		case len(news.Releases) == 0 && len(news.Waiting) > 0:
			fmt.Fprintln(w, "\nnothing new in the ranges that the stack watches")
		case len(news.Releases) == 0:
			fmt.Fprintln(w, "nothing new")
		case news.HasNew() && opt.Update:
			fmt.Fprintln(w, "\nthe lock has no such kernel to move; run gdrstack lock")
		case news.HasNew():
			fmt.Fprintln(w, "\nto take what is new, run gdrstack watch --update")
		}
	}))
}

func watchResultOf(news *app.Watched) watchResult {
	result := watchResult{
		Releases: orEmpty(news.Releases), Jobs: []plannedJob{}, Refused: orEmpty(news.Refused), Warnings: orEmpty(news.Warnings),
		Failed: orEmpty(news.Failures), Updated: orEmpty(news.Updated), Waiting: news.Waiting, Unchecked: news.Unchecked,
	}
	for _, job := range news.Jobs {
		result.Jobs = append(result.Jobs, jobOf(job))
	}
	return result
}

// orEmpty keeps a list from being null in JSON.
func orEmpty[T any](list []T) []T { return append([]T{}, list...) }

func printNews(w io.Writer, news *app.Watched) {
	for _, r := range news.Releases {
		fmt.Fprintf(w, "%-10s  %s %s (%s, after %s)\n",
			r.Status, r.Watch, r.Version, plan.Label(r.Range, r.Target), cmp.Or(r.After, "no locked one"))
		if len(r.Reasons) > 0 {
			fmt.Fprintf(w, "    %s\n", strings.Join(plan.Abridge(r.Reasons, maxPerRule), "\n    "))
		}
	}
	for _, wait := range news.Waiting {
		fmt.Fprintf(w, "%-10s  %s %s (%s), with any security fix in it: %s keeps nodes on %s\n    fix: %s\n",
			"waiting", wait.Watch, wait.Version, wait.Target, wait.Package, wait.After, wait.Fix)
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
