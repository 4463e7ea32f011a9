package verify

import (
	"context"
	"errors"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"gdrstack/pipeline/internal/engine"
	"gdrstack/pipeline/internal/input/container"
	"gdrstack/pipeline/internal/pkgfmt/kmod"
	"gdrstack/pipeline/internal/plan"
	"gdrstack/pipeline/internal/plan/render"
	"gdrstack/pipeline/internal/spec"
	"gdrstack/pipeline/internal/verify/boot"
)

// keyTool is the package with which a guest is made to trust a certificate.
const keyTool = "keyutils"

// certificateOf returns the file that a node would enrol for some jobs' modules, or "" if none is signed.
func (v *verifier) certificateOf(jobs []builtJob) string {
	i := slices.IndexFunc(jobs, func(b builtJob) bool { return b.IsPrebuiltModule() })
	if i < 0 || v.plan.Stack.Modules.SecureBoot == nil {
		return ""
	}
	return kmod.CertificatePath(jobs[i].Package)
}

// setupFor returns a guest's set-up, with the helpers for the kernel of a cell.
func (n *node) setupFor(ctx context.Context, cell spec.Axes) (boot.Setup, error) {
	setup := boot.Setup{Device: n.guests.Fake.Device, Helpers: map[string]boot.Helpers{}}
	return setup, n.addHelpers(ctx, &setup, cell)
}

// addHelpers compiles the helpers once for each kernel. If that cannot be done, the guest says why.
func (n *node) addHelpers(ctx context.Context, setup *boot.Setup, cell spec.Axes) error {
	key, kernel := cell.Only(spec.TargetAxes.With(spec.KernelAxis)), cell[spec.KernelAxis]
	if n.helpers[key] == nil {
		helpers, err := n.compileHelpers(ctx, cell)
		if exit := new(engine.ExitError); errors.As(err, &exit) {
			helpers, err = boot.NoHelpers("the headers of "+kernel+", which the helper module needs, could not be installed"), nil
		}
		if err != nil {
			return err
		}
		n.helpers[key] = helpers
	}
	setup.Helpers[kernel] = n.helpers[key]
	return nil
}

func (n *node) compileHelpers(ctx context.Context, cell spec.Axes) (helpers boot.Helpers, err error) {
	runner, job := n.session.Runner, n.renderFor(cell)
	job.Compiler = job.Distro.Compilers[0]
	headers, sources := n.kernelHeaders(job)
	findKernel, err := n.plan.Catalog.Shell(render.KernelHelper)
	if err != nil {
		return nil, err
	}
	// These are the layers of a module's job, so that the engine has them already.
	system, err := runner.Base(ctx, cell, n.log)
	if err == nil {
		system, err = runner.Extend(ctx, system, "verify", job.Toolchain(), container.Sources{}, n.log)
	}
	if err == nil {
		system, err = runner.Extend(ctx, system, "verify", slices.Sorted(slices.Values(job.Packages(headers.Packages))), sources, n.log)
	}
	if err = errors.Join(err, job.Err()); err != nil {
		return nil, err
	}
	script := job.Script(slices.Concat(headers.Setup.Select(job.Values), []string{"KERNEL=$kernel", string(findKernel), boot.HelpersScript(render.OutDir)})...)
	return helpers, runner.RunInTemp(ctx, system, "compile the guest's helpers", container.Shell(script), n.log, func(out *os.Root) error {
		helpers = boot.ReadHelpers(out, cell[spec.KernelAxis])
		return nil
	})
}

// kernelHeaders returns the provider of the headers of a job's kernel, and where its packages are.
func (n *node) kernelHeaders(job *render.Job) (headers spec.Provider, sources container.Sources) {
	if providers := plan.Providers(n.plan.Stack, n.plan.Catalog, spec.KernelAxis.String(), job.Values); len(providers) > 0 {
		headers = providers[0]
	}
	return headers, container.Sources{Repos: headers.Repos, Vars: job.Values, Others: []container.Sources{n.session.Runner.KernelSources(job.Distro, job.Values)}}
}

// openConsole starts the file for a guest's console, beside the node's log. Later results name it.
func (n *node) openConsole(suffix string) (*os.File, error) {
	file := strings.TrimSuffix(n.logPath, ".log") + suffix + ".console.log"
	n.console = path.Join(filepath.Base(filepath.Dir(file)), filepath.Base(file))
	return os.Create(file)
}

// recordFailure makes a guest that crashed or hung a failed check, so that the other guests still run.
func (n *node) recordFailure(check string, err error) error {
	failure := new(boot.Failure)
	if !errors.As(err, &failure) {
		return err
	}
	n.record(Result{Check: check, Detail: failure.Why, Output: failure.Lines})
	return nil
}

// recordSignatures says whether a guest refuses modules that the stack's key did not sign.
func (n *node) recordSignatures(check, notEnforced string) {
	if notEnforced != "" {
		n.skip(check, "they were not enforced: "+notEnforced)
		return
	}
	n.record(Result{Check: check, Passed: true, Detail: "they were enforced, with the stack's certificate trusted"})
}
