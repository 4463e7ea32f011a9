package cli

import (
	"encoding/json"

	"github.com/spf13/cobra"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/input/project"
	"gdrstack/pipeline/internal/plan"
)

type planFlags struct {
	strict       bool
	explain      string
	shard        string
	only         []string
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
	command.Flags().BoolVar(&flags.strict, "strict", false, "exit 2 when anything is refused")
	command.Flags().StringVar(&flags.explain, "explain", "", "explain the one cell with these `AXIS=VALUE,...`")
	command.Flags().StringVar(&flags.shard, "shard", "", "show only the jobs of shard `I/N`")
	command.Flags().StringSliceVar(&flags.only, "only", nil, "show only the jobs of these `COMPONENTS`, and what they need")
	command.Flags().IntVar(&flags.githubMatrix, "github-matrix", 0, "print a GitHub Actions matrix of at most `N` shards")
	return command
}

func (a *program) runPlan(flags planFlags, given func(flag string) bool) error {
	for _, pair := range [][2]string{{"explain", "shard"}, {"explain", "only"}, {"explain", "github-matrix"}, {"shard", "github-matrix"}} {
		if given(pair[0]) && given(pair[1]) {
			return diag.Usage("--%s does not go with --%s", pair[0], pair[1]).WithFix("pass one of the two")
		}
	}
	shard, err := plan.ParseShard(flags.shard)
	if err != nil {
		return err
	}
	loaded, err := project.Load(a.stackFile)
	if err != nil {
		return err
	}
	p, err := loaded.Plan()
	if err != nil {
		return err
	}
	jobs, err := p.Select(flags.only, shard)
	if err != nil {
		return err
	}
	switch {
	case given("explain"):
		err = a.explainCell(p, flags.explain)
	case given("github-matrix"):
		err = a.printGitHubMatrix(p, jobs, flags)
	case a.json:
		a.noteProblems(p)
		err = writePlanJSON(a.stdout, jobs, p.Refused, p.Warnings)
	default:
		err = a.printPlan(p, jobs)
		a.noteProblems(p)
	}
	if err != nil {
		return err
	}
	return p.Err(flags.strict)
}

// printGitHubMatrix prints nothing for a plan that must not be built, so that no shard starts.
func (a *program) printGitHubMatrix(p *plan.Plan, jobs []*plan.Job, flags planFlags) error {
	shards, err := p.BusyShards(jobs, flags.githubMatrix)
	if err != nil {
		return err
	}
	a.noteProblems(p)
	if err := p.Err(flags.strict); err != nil {
		return err
	}
	var matrix struct {
		Shard []string `json:"shard"`
	}
	for _, shard := range shards {
		matrix.Shard = append(matrix.Shard, shard.String())
	}
	return json.NewEncoder(a.stdout).Encode(matrix)
}
