package verify

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"gdrstack/pipeline/internal/base/shell"
	"gdrstack/pipeline/internal/build"
	"gdrstack/pipeline/internal/engine"
	"gdrstack/pipeline/internal/plan/render"
	"gdrstack/pipeline/internal/report"
)

// A trial is one probe of a visit.
type trial struct {
	job     string
	probe   render.Probe
	prelude string
}

func (v *verifier) userSpace(ctx context.Context, n *node) error {
	var everything, full []string
	for _, s := range n.group {
		everything = append(everything, s.names(n.format, report.Runtime, report.Devel, report.Debug, report.Meta)...)
		full = append(full, s.names(n.format, report.Meta)...)
	}
	if err := v.installAndRemove(ctx, n, everything); err != nil {
		return err
	}
	return v.runChecks(ctx, n, full)
}

// installAndRemove uses a root with no tools in it, where a missing dependency cannot hide.
func (v *verifier) installAndRemove(ctx context.Context, n *node, packages []string) error {
	root, stack := shell.Quote(v.plan.Stack.Root()), v.plan.Stack.Name.Value
	leftovers := root
	if dir := n.group[0].Distro.ModulePath; dir != "" {
		leftovers += " " + shell.Quote(path.Join(dir, stack))
	}
	var allowed []string
	for _, soname := range build.DriverLibraries {
		allowed = append(allowed, "-e", soname)
	}
	resolves := trial{probe: render.Probe{Name: "every library resolves, but the driver's", Reject: "not found", Expect: "=>", Script: fmt.Sprintf(
		`find %s -type f \( -name '*.so*' -o -perm -u+x \) ! -name '*.debug' -exec ldd {} + 2>&1 | grep -vF %s || true`, root, shell.Join(allowed...))}}
	removes := trial{probe: render.Probe{Name: "removal leaves nothing", Reject: "^/", Script: "find " + leftovers + " 2>/dev/null || true"}}
	trials := []trial{resolves, removes}
	name := fmt.Sprintf("install and remove %d packages, with signatures checked", len(packages))
	return n.run(ctx, visit{
		name:  name,
		lines: []string{n.manager().Install(packages...), trials[0].command(0), n.manager().Remove(packages...), trials[1].command(1)},
		read: func(outDir string) error {
			n.record(Result{Check: name, Passed: true})
			return n.judge(outDir, trials)
		},
	})
}

// loadModule starts Environment Modules as a login shell does.
const loadModule = "set +e\n. /etc/profile.d/modules.sh\nmodule load %s || exit\nset -e"

func (v *verifier) runChecks(ctx context.Context, n *node, packages []string) error {
	tools, err := n.translate("environment-modules")
	if err != nil {
		return err
	}
	var trials []trial
	var mounts []engine.Mount
	for _, s := range n.group {
		preludes := [][2]string{
			{"module load", fmt.Sprintf(loadModule, shell.Quote(build.ModuleName(v.plan.Stack, s.Job.Job)))},
			{"env.sh", ". " + shell.Quote(s.Prefix+"/env.sh")},
		}
		for _, check := range s.Checks() {
			tools = append(tools, check.Tools...)
			for _, input := range s.Providers {
				if slices.Contains(check.Inputs, input.Name) {
					tools = append(tools, s.Packages(input.Packages)...)
				}
			}
			more, err := v.session.TreeMounts(ctx, s.Inputs, check.Inputs...)
			if err != nil {
				return err
			}
			mounts = append(mounts, slices.DeleteFunc(more, func(m engine.Mount) bool { return slices.Contains(mounts, m) })...)
			for _, prelude := range preludes {
				probe := check.Probe
				probe.Name += ", after " + prelude[0]
				trials = append(trials, trial{s.ID, probe, prelude[1]})
			}
		}
		if err := s.Err(); err != nil {
			return err
		}
	}
	if len(trials) == 0 {
		return nil
	}
	lines := []string{n.manager().Install(packages...)}
	for i, t := range trials {
		lines = append(lines, t.command(i))
	}
	return n.run(ctx, visit{name: "run the recipes' checks", tools: tools, lines: lines, mounts: mounts, read: func(outDir string) error { return n.judge(outDir, trials) }})
}

func (t trial) command(index int) string { return t.probe.Command(strconv.Itoa(index), t.prelude) }

func (n *node) judge(outDir string, trials []trial) error {
	const shown = 15
	for i, t := range trials {
		why, output, err := t.probe.Result(outDir, strconv.Itoa(i))
		if err != nil {
			return err
		}
		fmt.Fprintf(n.log, "--- %s %s\n%s", t.job, t.probe.Name, output)
		result := Result{Job: t.job, Check: t.probe.Name, Passed: why == "", Detail: why}
		if lines := strings.Split(strings.TrimSpace(output), "\n"); !result.Passed {
			result.Output = lines[max(len(lines)-shown, 0):]
		}
		n.record(result)
	}
	return nil
}
