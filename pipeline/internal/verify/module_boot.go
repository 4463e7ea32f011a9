package verify

import (
	"cmp"
	"context"
	"path/filepath"

	"gdrstack/pipeline/internal/pkgfmt/kmod"
	"gdrstack/pipeline/internal/spec"
	"gdrstack/pipeline/internal/verify/boot"
)

// bootDir is where a step leaves the installed kernel and modules for QEMU.
const bootDir = "boot"

// certificate is empty for DKMS packages, which a node signs with its own key.
func (m moduleTest) certificate() string { return m.certificateOf(m.built) }

func (m moduleTest) bootTest(ctx context.Context) (test boot.Test, err error) {
	test = boot.Test{Kernel: m.kernel(), Arch: m.cell[spec.ArchAxis]}
	for _, b := range m.built {
		test.Modules = append(test.Modules, b.inputs.Modules()...)
	}
	test.Setup, err = m.setupFor(ctx, m.cell)
	test.Certificate = m.certificate()
	return test, err
}

func (m moduleTest) boot(ctx context.Context, test boot.Test, outDir string) error {
	check := "boot " + m.kernel()
	m.session.Notice("booting " + m.kernel() + " in QEMU")
	console, err := m.openConsole("")
	if err != nil {
		return err
	}
	defer console.Close()
	outcome, err := m.machine.Boot(ctx, test, filepath.Join(outDir, bootDir), console)
	if err != nil {
		return m.recordFailure(check, err)
	}
	jobs := map[string]string{}
	for _, b := range m.built {
		for _, module := range b.inputs.Modules() {
			jobs[kmod.NameOf(module.Name)] = b.ID
		}
	}
	for _, loaded := range outcome.Results {
		result := Result{
			Job: jobs[loaded.Module], Check: check + ", " + loaded.Module,
			Passed: loaded.Verdict != boot.Failed, Verdict: loaded.Verdict, Detail: string(loaded.Verdict),
		}
		if loaded.Verdict == boot.NoDevice {
			loaded.Detail += "; " + cmp.Or(outcome.NoDevice, "it does not take the faked device for one")
		}
		if !result.Passed {
			result.Output = splitLines(loaded.Detail)
		} else if loaded.Detail != "" {
			result.Detail += " (" + loaded.Detail + ")"
		}
		m.record(result)
	}
	if test.Certificate != "" {
		m.recordSignatures(check+", module signatures", outcome.NotEnforced)
	}
	return nil
}
