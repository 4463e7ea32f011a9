package app

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"gdrstack/pipeline/internal/engine/connect"
	"gdrstack/pipeline/internal/host/doctor"
	"gdrstack/pipeline/internal/host/node"
	"gdrstack/pipeline/internal/input/fetch"
	"gdrstack/pipeline/internal/report"
	"gdrstack/pipeline/internal/verify/boot"
)

// DoctorOptions are the flags of gdrstack doctor.
type DoctorOptions struct {
	// GPU also runs the installed self-test.
	GPU bool
}

// A Finding is the result of one of doctor's checks.
type Finding = doctor.Finding

// A Diagnosis is all of doctor's findings, and how many have each status.
type Diagnosis struct {
	doctor.Report
	OK, Warnings, Failed, Skipped int `json:"-"`
}

// Doctor checks this machine as a build host and as a node. When checks fail, the diagnosis comes back beside the error.
func Doctor(ctx context.Context, env Env, opt DoctorOptions) (*Diagnosis, error) {
	machine, catalog, err := thisMachine(ctx)
	if err != nil {
		return nil, err
	}
	found := doctor.Report{
		Host: doctor.Host(machine, engineTools(machine), buildTools(machine)),
		Node: doctor.Node(ctx, machine, catalog),
	}
	if opt.GPU {
		found.SelfTest = doctor.SelfTest(ctx, machine, func(test string) { env.noticef("running %s", test) })
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	diagnosis := &Diagnosis{
		Report: found, OK: found.Count(doctor.OK), Warnings: found.Count(doctor.Warning),
		Failed: found.Count(doctor.Failed), Skipped: found.Count(doctor.Skipped),
	}
	if diagnosis.Failed > 0 {
		return diagnosis, fmt.Errorf("%s failed", report.Counted(diagnosis.Failed, "check"))
	}
	return diagnosis, nil
}

// engineTools lists the engines that a build would consider: the ones that the environment names, or else all.
func engineTools(machine *node.Node) (tools []doctor.Tool) {
	for _, status := range connect.Available() {
		tools = append(tools, doctor.Tool(status))
	}
	named := machine.Getenv(engineVariable)
	if named == "" {
		return tools
	}
	if err := connect.Check(connect.Options{Addresses: splitAddresses(named)}); err != nil {
		problem, _, _ := strings.Cut(err.Error(), "\n")
		return []doctor.Tool{{Name: engineVariable, Detail: problem, Fix: "correct or unset " + engineVariable}}
	}
	if i := slices.IndexFunc(tools, func(tool doctor.Tool) bool { return tool.Name == named }); i >= 0 {
		return tools[i : i+1]
	}
	return []doctor.Tool{{Name: engineVariable, Usable: true, Detail: named + ", not contacted"}}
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
