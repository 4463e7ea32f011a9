package verify

import (
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/base/shell"
	"gdrstack/pipeline/internal/pkgfmt/kmod"
	"gdrstack/pipeline/internal/plan/render"
	"gdrstack/pipeline/internal/verify/boot"
)

// A guest is a running node. Its checks record their results, and return an error only if the guest is lost.
type guest struct {
	bootedNode
	*boot.System
	// ownConsole, if set, is the console that its results name. A cluster has two guests for one node.
	ownConsole string
	// stage, if set, starts the name of each check.
	stage string
	// lateTools says that the checks' tools are set aside, so that their libraries cannot stand in for one that an image lacks.
	lateTools bool
}

func (g guest) named(check string) string {
	if g.stage == "" {
		return check
	}
	return g.stage + ": " + check
}

func (g guest) record(result Result) {
	result.Check, result.Console = g.named(result.Check), g.ownConsole
	g.node.record(result)
}

func (g guest) skip(check, why string) { g.node.skip(g.named(check), why) }

// read returns what a script prints, whether it fails or not.
func (g guest) read(script string) (string, error) {
	_, output, err := g.Run("exec >&4\n"+script, boot.Timeout)
	return strings.TrimSpace(output), err
}

// judge runs a probe. why is empty for a pass.
func (g guest) judge(p jobProbe, limit time.Duration) (why, output string, err error) {
	title := "echo " + shell.Quote("gdrstack: "+g.named(p.probe.Name)) + " >/dev/console"
	status, output, err := g.Run(strings.Join([]string{title, "set -e", p.prelude, p.probe.Script}, "\n"), limit)
	return p.probe.Judge(strconv.Itoa(status), output), output, err
}

// passes runs a probe and records its result.
func (g guest) passes(p jobProbe, limit time.Duration) (bool, error) {
	why, output, err := g.judge(p, limit)
	if err != nil {
		return false, err
	}
	g.record(g.probeResult(p, why, output))
	return why == "", nil
}

func (g guest) runProbes(probes ...jobProbe) error {
	for _, p := range probes {
		if _, err := g.passes(p, boot.Timeout); err != nil {
			return err
		}
	}
	return nil
}

func inTurn(checks ...func() error) error {
	for _, check := range checks {
		if err := check(); err != nil {
			return err
		}
	}
	return nil
}

// checkWhole checks a node that runs this build.
func (g guest) checkWhole() error {
	return inTurn(
		func() error { return g.runProbes(probesOf(g.job, g.guests.Installed)...) },
		g.checkModules,
		func() error { return g.checkRunning(g.job) },
		g.checkOptions, g.checkDoctor, g.checkLog,
		// These come after the log is read, since CUDA with no GPU makes the driver complain.
		g.checkUserSpace)
}

// checkRunning runs the checks of any booted node, for the kernel and the driver of a job.
func (g guest) checkRunning(job *render.Job) error {
	probes, withDriver := probesOf(job, g.guests.Booted), probesOf(job, g.guests.WithDriver)
	if g.NoDevice == "" {
		return errors.Join(g.runProbes(append(probes, withDriver...)...), job.Err())
	}
	if _, err := g.read(job.Shell(g.guests.Fake.Without)); err != nil {
		return err
	}
	for _, p := range withDriver {
		g.skip(p.probe.Name, g.whyNoDriver())
	}
	return errors.Join(g.runProbes(probes...), job.Err())
}

func (g guest) whyNoDriver() string { return "the driver has no device: " + g.NoDevice }

// checkUserSpace runs the recipes' checks as a user does, after module load.
func (g guest) checkUserSpace() error {
	if !g.lateTools || len(g.checkTools()) == 0 {
		return g.runRecipeChecks(func(render.Check) bool { return true })
	}
	addTools := jobProbe{probe: render.Probe{Name: "add the tools of the remaining checks", Script: boot.AddTools}}
	return inTurn(
		func() error { return g.runRecipeChecks(func(check render.Check) bool { return len(check.Tools) == 0 }) },
		func() error { return g.runProbes(addTools) },
		func() error { return g.runRecipeChecks(func(check render.Check) bool { return len(check.Tools) > 0 }) })
}

func (g guest) runRecipeChecks(chosen func(render.Check) bool) error {
	for _, b := range g.group {
		if b.Spec.Module != nil {
			continue
		}
		for _, check := range b.inputs.Checks() {
			if !chosen(check) {
				continue
			}
			p := jobProbe{job: b.ID, probe: check.Probe}
			if !b.IsDriverPart() {
				p.probe.Name, p.prelude = p.probe.Name+", after module load", g.loadModule(b)
			}
			if len(check.Inputs) > 0 {
				g.record(Result{Job: b.ID, Check: p.probe.Name, Passed: true, Skipped: true,
					Detail: "it needs the build's " + strings.Join(check.Inputs, " and ") + " input, so it ran only in a container"})
			} else if err := g.runProbes(p); err != nil {
				return err
			}
		}
	}
	return nil
}

func (n *node) loadModule(b builtJob) string {
	return fmt.Sprintf(loadModule, shell.Quote(b.Modulefile(n.plan.Stack)))
}

// programName is gdrstack's in a guest.
const programName = "gdrstack"

// A finding is one of doctor's, as its JSON has it.
type finding struct {
	Check, Status, Detail string
}

func (g guest) checkDoctor() error {
	const check = "doctor finds nothing but the missing hardware"
	program := path.Join(boot.ProgramDir, programName)
	status, _, err := g.Run(program+" version", boot.Timeout)
	if err != nil {
		return err
	} else if status != 0 {
		g.skip(check, "this program is no gdrstack that runs on the node")
		return nil
	}
	output, err := g.read(program + " doctor --json 2>/dev/console")
	if err != nil {
		return err
	}
	fmt.Fprintf(g.log, "--- %s\n%s\n", check, output)
	var diagnosis struct{ Node []finding }
	if err := json.Unmarshal([]byte(output), &diagnosis); err != nil || len(diagnosis.Node) == 0 {
		g.record(Result{Check: check, Detail: "it gave no findings", Output: lastLines(output)})
		return nil //nolint:nilerr // that is the failed check
	}
	result, expected := Result{Check: check, Passed: true}, anyOf(g.guests.Fake.Doctor...)
	for _, f := range diagnosis.Node {
		if line := f.Check + ": " + f.Detail; (f.Status == "failed" || f.Status == "warning") && !expected.MatchString(line) {
			result.Passed, result.Output = false, append(result.Output, line)
		}
	}
	g.record(result)
	return nil
}

func (g guest) checkLog() error {
	messages, err := g.KernelLog()
	if err != nil {
		return err
	}
	var names []string
	for _, module := range g.modules() {
		names = append(names, module.Name)
	}
	unexpected, others := g.guests.sortLog(messages, names)
	const shown = 15
	result := Result{Check: "the kernel logged nothing unexpected", Passed: len(unexpected) == 0, Output: diag.Some(unexpected, shown)}
	if result.Passed && len(others) > 0 {
		result.Detail, result.Output = "these errors are not about the stack", diag.Some(others, shown)
	}
	g.record(result)
	return nil
}

// sortLog returns the kernel's warnings and errors about the modules, but for those that every guest has,
// and its other errors. Those are about QEMU's hardware, and differ with each kernel.
func (s guestSpecs) sortLog(messages []boot.Message, modules []string) (unexpected, others []string) {
	patterns := slices.Clone(s.Log.Watched)
	for _, name := range modules {
		patterns = append(patterns, strings.ReplaceAll(regexp.QuoteMeta(kmod.NameOf(name)), "_", "[-_]"))
	}
	const errorLevel, warningLevel = 3, 4
	watched, expected := anyOf(patterns...), anyOf(slices.Concat(s.Log.Harmless, s.Fake.Log)...)
	for _, m := range messages {
		switch {
		case m.Level > warningLevel || strings.TrimSpace(m.Text) == "" || expected.MatchString(m.Text):
		case watched.MatchString(m.Text):
			unexpected = append(unexpected, m.Text)
		case m.Level <= errorLevel:
			others = append(others, m.Text)
		}
	}
	return unexpected, others
}
