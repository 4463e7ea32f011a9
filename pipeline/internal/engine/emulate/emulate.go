// Package emulate runs another architecture's programs under QEMU's user mode,
// and leaves the host's settings as they are.
package emulate

import (
	"context"
	"debug/elf"
	"errors"
	"fmt"
	"maps"
	"os/exec"
	"runtime"
	"slices"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/base/userns"
)

// A processor is an architecture as QEMU and the kernel know it.
type processor struct {
	qemu    string
	machine elf.Machine
	// exit is machine code that ends the process with status 0.
	exit []byte
}

var processors = map[string]processor{
	// xor %edi,%edi; mov $60,%eax; syscall
	"amd64": {"qemu-x86_64", elf.EM_X86_64, []byte{0x31, 0xff, 0xb8, 60, 0, 0, 0, 0x0f, 0x05}},
	// mov x0,#0; mov x8,#93; svc #0
	"arm64": {"qemu-aarch64", elf.EM_AARCH64, []byte{0, 0, 0x80, 0xd2, 0xa8, 0x0b, 0x80, 0xd2, 0x01, 0, 0, 0xd4}},
}

// Arches returns the architectures that this machine could emulate.
func Arches() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(processors)), func(arch string) bool { return arch == runtime.GOARCH })
}

// An Emulator lets commands run one architecture's programs, in any root.
type Emulator struct {
	// private is nil where the kernel runs those programs already.
	private *handler
}

// Start makes arch's programs runnable. It uses the host's binfmt_misc handler if there
// is one, and else registers QEMU in a user namespace that only Command's commands enter.
func Start(ctx context.Context, arch string) (*Emulator, error) {
	p, known := processors[arch]
	if !known || arch == runtime.GOARCH || p.runs(ctx) {
		return &Emulator{}, nil
	}
	qemu, err := p.findQEMU()
	if err != nil {
		return nil, diag.WithFix(fmt.Errorf("this machine cannot run %s programs: %w", arch, err),
			"install qemu-user-static, or put a static %s on PATH", p.qemu)
	}
	private, err := register(p.rule(qemu))
	if err != nil {
		return nil, diag.WithFix(fmt.Errorf("this machine has no binfmt_misc handler for %s, and a private one needs user namespaces and Linux 6.7: %w", arch, err),
			"have root register %s with the F flag, as installing qemu-user-static and binfmt-support does", p.qemu)
	}
	return &Emulator{private}, nil
}

// Private reports whether the programs run only below a command from Command.
func (e *Emulator) Private() bool { return e.private != nil }

// Command returns a command line that runs args where the programs can run.
func (e *Emulator) Command(args ...string) []string {
	if e.private == nil {
		return args
	}
	return userns.Command(e.private.namespace, args...)
}

// Close removes the private handler, if there is one.
func (e *Emulator) Close() error {
	if e.private == nil {
		return nil
	}
	return e.private.close()
}

// findQEMU looks for a static QEMU, since the roots that it runs in lack the host's libraries.
func (p processor) findQEMU() (string, error) {
	problem := errors.New("it has no binfmt_misc handler for them, and no " + p.qemu + "-static")
	for _, name := range []string{p.qemu + "-static", p.qemu} {
		path, err := exec.LookPath(name)
		if err != nil {
			continue
		}
		if isStatic(path) {
			return path, nil
		}
		problem = fmt.Errorf("%s is not a static program, so it cannot run in a container", path)
	}
	return "", problem
}

func isStatic(path string) bool {
	file, err := elf.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	return !slices.ContainsFunc(file.Progs, func(segment *elf.Prog) bool { return segment.Type == elf.PT_INTERP })
}
