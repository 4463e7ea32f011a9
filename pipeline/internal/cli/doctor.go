package cli

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"gdrstack/pipeline/internal/engine/connect"
	"gdrstack/pipeline/internal/host/doctor"
	"gdrstack/pipeline/internal/host/node"
	"gdrstack/pipeline/internal/input/fetch"
	"gdrstack/pipeline/internal/input/project"
	"gdrstack/pipeline/internal/report"
	"gdrstack/pipeline/internal/verify/boot"
)

const bootstrapProgram = "mmdebstrap"

func (a *program) doctorCommand() *cobra.Command {
	var gpu bool
	command := &cobra.Command{
		Use:     "doctor",
		Short:   "Say whether this machine can build, and why GPUDirect does or does not work on it",
		Example: "  gdrstack doctor\n  sudo gdrstack doctor --gpu --json",
		Args:    cobra.NoArgs,
		RunE:    func(command *cobra.Command, _ []string) error { return a.doctor(command.Context(), gpu) },
	}
	command.Flags().BoolVar(&gpu, "gpu", false, "also run the installed self-test package, which moves data through the GPUs")
	return command
}

func (a *program) doctor(ctx context.Context, gpu bool) error {
	catalog, err := project.Catalog()
	if err != nil {
		return err
	}
	machine, err := node.Detect(ctx, node.This())
	if err != nil {
		return err
	}
	result := doctor.Report{Host: doctor.Host(machine, engines(machine), buildTools(machine)), Node: doctor.Node(ctx, machine, catalog)}
	if gpu {
		result.SelfTest = doctor.SelfTest(ctx, machine, func(test string) { a.note("running %s", test) })
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	err = show(a, result, func(w io.Writer) {
		printFindings(w, "Build host", result.Host)
		printFindings(w, "Node", result.Node)
		printFindings(w, "Self-test", result.SelfTest)
		fmt.Fprintf(w, "%d ok, %s, %d failed, %d skipped\n",
			result.Count(doctor.OK), report.Counted(result.Count(doctor.Warning), "warning"), result.Count(doctor.Failed), result.Count(doctor.Skipped))
	})
	if failed := result.Count(doctor.Failed); err == nil && failed > 0 {
		return fmt.Errorf("%s failed", report.Counted(failed, "check"))
	}
	return err
}

// engines lists those that a build would consider: the ones that the environment names, or else all.
func engines(machine *node.Node) (tools []doctor.Tool) {
	const variable = "GDRSTACK_ENGINE"
	for _, status := range connect.Available() {
		tools = append(tools, doctor.Tool(status))
	}
	named := machine.Getenv(variable)
	if named == "" {
		return tools
	}
	if err := connect.Check(connect.Options{Addresses: strings.FieldsFunc(named, func(r rune) bool { return r == ',' })}); err != nil {
		problem, _, _ := strings.Cut(err.Error(), "\n")
		return []doctor.Tool{{Name: variable, Detail: problem, Fix: "correct or unset " + variable}}
	}
	if i := slices.IndexFunc(tools, func(tool doctor.Tool) bool { return tool.Name == named }); i >= 0 {
		return tools[i : i+1]
	}
	return []doctor.Tool{{Name: variable, Usable: true, Detail: named + ", not contacted"}}
}

func buildTools(machine *node.Node) []doctor.Tool {
	tool := func(name string, usable bool, use, install string) doctor.Tool {
		if usable {
			return doctor.Tool{Name: name, Usable: true, Detail: "for " + use}
		}
		return doctor.Tool{Name: name, Detail: "not installed; needed only for " + use, Fix: "install " + install}
	}
	_, noBootstrap := machine.LookPath(bootstrapProgram)
	_, hasConda := fetch.CondaClient()
	return []doctor.Tool{
		tool(bootstrapProgram, noBootstrap == nil, "making a root with no image registry", "the mmdebstrap package"),
		tool("conda", hasConda, "CUDA from conda-forge", "micromamba, mamba or conda"),
		tool("qemu", boot.Check(machine.Arch) == nil, "loading modules in gdrstack verify", "qemu-system (Debian, Ubuntu) or qemu-kvm (EL)"),
	}
}

func printFindings(w io.Writer, heading string, findings []doctor.Finding) {
	if len(findings) == 0 {
		return
	}
	const shownOutput = 20
	rows := make([][]string, 0, len(findings))
	for _, finding := range findings {
		rows = append(rows, []string{"", string(finding.Status), finding.Check, finding.Detail})
		if finding.Output != "" {
			lines := strings.Split(finding.Output, "\n")
			for _, line := range lines[:min(len(lines), shownOutput)] {
				rows = append(rows, []string{"", "", "", "| " + line})
			}
		}
		if finding.Fix != "" {
			rows = append(rows, []string{"", "", "", "fix: " + finding.Fix})
		}
	}
	fmt.Fprintln(w, heading)
	printTable(w, rows, paletteFor(w).status)
	fmt.Fprintln(w)
}
