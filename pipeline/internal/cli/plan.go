package cli

import (
	"cmp"
	"encoding/json"

	"github.com/spf13/cobra"

	"gdrstack/pipeline/internal/app"
	"gdrstack/pipeline/internal/base/diag"
)

type planFlags struct {
	app.PlanOptions
	explain      string
	githubMatrix int
}

func (a *program) planCommand() *cobra.Command {
	var flags planFlags
	command := &cobra.Command{
		Use:   "plan",
		Short: "Show what the stack builds, and what cannot work",
		Long: "Apply the compatibility rules to the stack's matrix. It needs no network and no engine.\n" +
			"It exits 2 when a listed version is refused everywhere or, with --strict, when anything is.",
		Example: `  gdrstack plan
  gdrstack plan --explain distro=rocky9,cuda=12.8
  gdrstack plan --json --shard 2/4`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			return a.runPlan(flags, command.Flags().Changed)
		},
	}
	command.Flags().BoolVar(&flags.Strict, "strict", false, "exit 2 when anything is refused")
	command.Flags().StringVar(&flags.explain, "explain", "", "explain the one cell with these `AXIS=VALUE,...`")
	command.Flags().StringVar(&flags.Shard, "shard", "", "show only the jobs of shard `I/N`")
	command.Flags().StringSliceVar(&flags.Only, "only", nil, "show only the jobs of these `COMPONENTS`, and what they need")
	command.Flags().IntVar(&flags.githubMatrix, "github-matrix", 0, "print a GitHub Actions matrix of at most `N` shards")
	return command
}

func (a *program) runPlan(flags planFlags, given func(flag string) bool) error {
	for _, pair := range [][2]string{{"explain", "shard"}, {"explain", "only"}, {"explain", "github-matrix"}, {"shard", "github-matrix"}} {
		if given(pair[0]) && given(pair[1]) {
			return diag.Usage("--%s does not go with --%s", pair[0], pair[1]).WithFix("pass one of the two")
		}
	}
	switch {
	case given("explain"):
		return a.explainCell(app.ExplainOptions{Cell: flags.explain, Strict: flags.Strict})
	case given("github-matrix"):
		return a.printGitHubMatrix(app.ShardsOptions{Count: flags.githubMatrix, Only: flags.Only, Strict: flags.Strict})
	}
	planned, err := app.Plan(a.env(), flags.PlanOptions)
	if planned == nil {
		return err
	}
	metas, metasErr := planned.Metas()
	err = cmp.Or(err, metasErr)
	if a.json {
		a.noteProblems(planned.Plan)
		return cmp.Or(writePlanJSON(a.stdout, planned.Selected, planned.Refused, planned.Warnings, metas), err)
	}
	defer a.noteProblems(planned.Plan) // below the matrix, where they are seen
	return cmp.Or(a.printPlan(planned.Plan, planned.Selected, metas), err)
}

// printGitHubMatrix prints nothing for a plan that must not be built, so that no shard starts.
func (a *program) printGitHubMatrix(opt app.ShardsOptions) error {
	sharded, err := app.Shards(a.env(), opt)
	if sharded != nil {
		a.noteProblems(sharded.Plan)
	}
	if err != nil {
		return err
	}
	var matrix struct {
		Shard []string `json:"shard"`
	}
	for _, shard := range sharded.Shards {
		matrix.Shard = append(matrix.Shard, shard.String())
	}
	return json.NewEncoder(a.stdout).Encode(matrix)
}
