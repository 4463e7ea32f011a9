package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"gdrstack/pipeline/internal/app"
	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/spec"
)

var shells = []string{"bash", "fish", "powershell", "zsh"}

func (a *program) completionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "completion bash|zsh|fish|powershell",
		Short: "Print a shell completion script",
		Example: `  source <(gdrstack completion bash)
  gdrstack completion zsh > "${fpath[1]}/_gdrstack"
  gdrstack completion fish > ~/.config/fish/completions/gdrstack.fish`,
		Args:      cobra.ExactArgs(1),
		ValidArgs: shells,
		RunE: func(command *cobra.Command, args []string) error {
			switch root := command.Root(); args[0] {
			case "bash":
				return root.GenBashCompletionV2(a.stdout, true)
			case "zsh":
				return root.GenZshCompletion(a.stdout)
			case "fish":
				return root.GenFishCompletion(a.stdout, true)
			case "powershell":
				return root.GenPowerShellCompletionWithDesc(a.stdout)
			}
			return diag.Usage("there is no completion for %q", args[0]).Suggest(args[0], shells)
		},
	}
}

// completeFlags adds completion to the flags of these names, in every command.
func (a *program) completeFlags(command *cobra.Command) {
	completions := map[string]cobra.CompletionFunc{
		"only":    a.completeList(func(c app.Choices, _ string) []string { return c.Components }),
		"distro":  a.completeList(func(c app.Choices, _ string) []string { return c.Distros }),
		"explain": a.completeList(axisChoices),
		"file":    cobra.FixedCompletions([]string{"yaml", "yml"}, cobra.ShellCompDirectiveFilterFileExt),
	}
	for name, complete := range completions {
		if command.Flags().Lookup(name) != nil || command.PersistentFlags().Lookup(name) != nil {
			_ = command.RegisterFlagCompletionFunc(name, complete) // a command's own completion stays
		}
	}
	for _, child := range command.Commands() {
		a.completeFlags(child)
	}
}

// completeList completes the last word of a list with commas.
func (a *program) completeList(choices func(c app.Choices, word string) []string) cobra.CompletionFunc {
	return func(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		known, err := app.Complete(a.env())
		if err != nil {
			return nil, cobra.ShellCompDirectiveError
		}
		start := strings.LastIndexByte(typed, ',') + 1
		var words []string
		directive := cobra.ShellCompDirectiveNoFileComp
		for _, choice := range choices(known, typed[start:]) {
			if strings.HasPrefix(choice, typed[start:]) {
				words = append(words, typed[:start]+choice)
			}
			if strings.HasSuffix(choice, "=") {
				directive |= cobra.ShellCompDirectiveNoSpace
			}
		}
		return words, directive
	}
}

func axisChoices(known app.Choices, word string) (choices []string) {
	name, _, hasValue := strings.Cut(word, "=")
	if axis := slices.Index(spec.AxisNames[:], name); hasValue && axis >= 0 {
		for _, value := range known.Values[axis] {
			choices = append(choices, name+"="+value)
		}
		return choices
	}
	for _, name := range spec.AxisNames {
		choices = append(choices, name+"=")
	}
	return choices
}

// refuseUnknownTopics makes "help TYPO" bad usage, as "TYPO" is.
func refuseUnknownTopics(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	help, _, _ := root.Find([]string{"help"})
	help.Args = func(_ *cobra.Command, args []string) error {
		_, _, err := root.Find(args)
		return err
	}
}
