package cli

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"gdrstack/pipeline/internal/app"
	"gdrstack/pipeline/internal/base/diag"
)

// orFromStack lets the publish command run without a destination, on those of the stack.
func (r *repoApp) orFromStack(command *cobra.Command) *cobra.Command {
	var from []string
	fromFlag(command, &from)
	toOne := command.RunE
	command.RunE = func(command *cobra.Command, args []string) error {
		if len(args) > 0 && len(from) > 0 {
			return diag.Usage("--from is for the stack's destinations").WithFix("leave out the destination, or give a repository with --repo")
		} else if len(args) > 0 {
			return toOne(command, args)
		}
		for _, flag := range []string{"repo", "name", "url", "exact"} {
			if command.Flags().Changed(flag) {
				return diag.Usage("--%s needs a destination on the command line", flag).WithFix("give one, or leave the flag out to follow publish in the stack")
			}
		}
		return r.publishStack(command.Context(), from)
	}
	return command
}

func (r *repoApp) publishStack(ctx context.Context, from []string) error {
	result, err := app.PublishStack(ctx, r.env(), app.PublishStackOptions{From: from, KeyFile: r.keyFile})
	if result == nil {
		return err
	}
	return errors.Join(err, show(r.program, result, func(w io.Writer) {
		for _, one := range result.Destinations {
			fmt.Fprintf(w, "%s: %d added, %d unlisted; the repository is at revision @%d\n", one.To, len(one.Added), len(one.Removed), one.Revision)
		}
	}))
}
