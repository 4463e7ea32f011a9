package verify

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"gdrstack/pipeline/internal/pkgfmt/kmod"
	"gdrstack/pipeline/internal/plan/render"
	"gdrstack/pipeline/internal/spec"
	"gdrstack/pipeline/internal/verify/boot"
)

// bootDir is where a visit leaves the kernel and the modules as installed.
const bootDir = "boot"

func (r kitRun) bootTest() boot.Test {
	test := boot.Test{Kernel: r.kernel(), Arch: r.cell[spec.ArchAxis]}
	for _, s := range r.subjects {
		for _, module := range s.Modules() {
			test.Modules = append(test.Modules, boot.Module{Name: module.Name, NoDevice: module.NoDevice, Needs: module.Needs, Devices: strings.Fields(module.Device)})
		}
	}
	return test
}

func (r kitRun) boot(ctx context.Context, outDir string) error {
	check := "boot " + r.kernel()
	r.session.Notice("booting " + r.kernel() + " in QEMU")
	fmt.Fprintln(r.log, render.PhaseMark+check)
	results, err := r.machine.Boot(ctx, r.bootTest(), filepath.Join(outDir, bootDir), r.log)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if err != nil {
		detail, output, _ := strings.Cut(err.Error(), "\n")
		r.record(Result{Check: check, Detail: strings.TrimSuffix(detail, ":"), Output: splitLines(output)})
		return nil //nolint:nilerr // a kernel that crashes is a failed check, and the others still run
	}
	jobs := map[string]string{}
	for _, s := range r.subjects {
		for _, module := range s.Modules() {
			jobs[kmod.NameOf(module.Name)] = s.ID
		}
	}
	for _, loaded := range results {
		result := Result{
			Job: jobs[loaded.Module], Check: check + ", " + loaded.Module,
			Passed: loaded.Verdict != boot.Failed, Verdict: loaded.Verdict, Detail: string(loaded.Verdict),
		}
		if !result.Passed {
			result.Output = splitLines(loaded.Detail)
		} else if loaded.Detail != "" {
			result.Detail += " (" + loaded.Detail + ")"
		}
		r.record(result)
	}
	return nil
}

func splitLines(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == '\n' })
}
