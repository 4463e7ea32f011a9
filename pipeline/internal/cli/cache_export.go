package cli

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"gdrstack/pipeline/internal/cache/transfer"
	"gdrstack/pipeline/internal/input/provision"
	"gdrstack/pipeline/internal/plan"
)

func (a *app) cacheExportCommand() *cobra.Command {
	opt := provision.Options{Locked: true}
	command := &cobra.Command{
		Use:     "export TO",
		Short:   "Write every locked input of the stack to a bundle, for build --offline",
		Example: "  gdrstack cache export inputs.tar\n  gdrstack build --offline --cache-from inputs.tar",
		Args:    cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			if err := transfer.Check(args[0]); err != nil {
				return err
			}
			ctx := command.Context()
			return a.withSession(ctx, opt, false, func(session *provision.Session, planned *plan.Plan) error {
				for _, job := range planned.Jobs {
					var log strings.Builder
					inputs, err := session.Inputs(ctx, job, &log)
					if err == nil {
						err = session.FetchAll(ctx, inputs, &log)
					}
					if err != nil {
						return fmt.Errorf("%s: %w", job.ID, provision.WithLog(err, &log))
					}
				}
				selection := session.Store.Used()
				selection.Trees = nil // they are made from the files
				summary, err := transfer.Export(ctx, session.Store, selection, args[0], session.Fetcher)
				if err != nil {
					return err
				}
				return show(a, summary, func(w io.Writer) { fmt.Fprintf(w, "exported %s\n", summary) })
			})
		},
	}
	command.Flags().BoolVar(&opt.Offline, "offline", false, "use only what the cache holds")
	engineFlags(command, &opt)
	return command
}
