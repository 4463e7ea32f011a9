package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/build"
	"gdrstack/pipeline/internal/input/lock"
	"gdrstack/pipeline/internal/input/provision"
	"gdrstack/pipeline/internal/pkgfmt/sign"
	"gdrstack/pipeline/internal/plan"
)

func (a *app) lockCommand() *cobra.Command {
	var opt provision.Options
	var keyFile string
	command := &cobra.Command{
		Use:     "lock",
		Short:   "Pin every input and count releases, in a lock beside the stack file",
		Example: "  gdrstack lock\n  gdrstack lock --update kernel\n  gdrstack lock --update all",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			return a.withSession(command.Context(), opt, false, func(session *provision.Session, planned *plan.Plan) error {
				a.noteProblems(planned)
				if err := a.pinAll(command, session, planned, keyFile); err != nil {
					return err
				}
				for _, word := range opt.Update {
					if !slices.ContainsFunc(session.Ledger.Pins(), func(pin lock.Pin) bool { return provision.Matches(word, pin) }) {
						return diag.Usage("--update: the stack has no input %q", word).WithFix("use all, or a word from an input or a for line of the lock")
					}
				}
				changed, err := session.Ledger.Save(true)
				if err != nil {
					return err
				}
				result := struct {
					Lock    string   `json:"lock"`
					Changed bool     `json:"changed"`
					Changes []string `json:"changes"`
				}{session.Project.LockPath(), changed, append([]string{}, session.Ledger.Changes()...)}
				return show(a, result, func(w io.Writer) {
					for _, change := range result.Changes {
						fmt.Fprintln(w, change)
					}
					if changed {
						fmt.Fprintln(w, "wrote", result.Lock)
					} else {
						fmt.Fprintln(w, result.Lock, "is up to date")
					}
				})
			})
		},
	}
	command.Flags().StringArrayVar(&opt.Update, "update", nil, "pin afresh the inputs with this word: all, root, kernel, packages, cuda, a component, a distro")
	keyFlag(command, &keyFile)
	engineFlags(command, &opt)
	return command
}

// pinAll pins every input of the plan, and compiles nothing.
func (a *app) pinAll(command *cobra.Command, session *provision.Session, planned *plan.Plan, keyFile string) error {
	key, err := build.ConfiguredKey(session.Project, a.keySettings(keyFile))
	if err != nil && !errors.Is(err, sign.ErrNoKey) {
		return err
	}
	logs, err := session.Store.TempDir()
	if err != nil {
		return err
	}
	defer os.RemoveAll(logs)
	prepared, err := build.Prepare(command.Context(), session, planned, build.Options{Out: logs, Key: key, KeyConfigured: key != nil})
	if err != nil {
		return err
	}
	return prepared.Unpinned()
}
