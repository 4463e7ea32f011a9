package boot

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync/atomic"
	"time"

	"gdrstack/pipeline/internal/base/diag"
)

const (
	// kvmStartTimeout is how long a guest may take to reach init under KVM. In
	// some nested virtual machines /dev/kvm opens but no guest ever runs.
	kvmStartTimeout = 10 * time.Second
	bootTimeout     = 10 * time.Minute
)

type platform struct {
	program, debianPackage, machine, console string
}

var platforms = map[string]platform{
	"amd64": {"qemu-system-x86_64", "qemu-system-x86", "q35", "ttyS0"},
	"arm64": {"qemu-system-aarch64", "qemu-system-arm", "virt", "ttyAMA0"},
}

// A Machine boots kernels. It is safe for concurrent use.
type Machine struct {
	emulate atomic.Bool
}

// NewMachine returns a machine that uses KVM if it works, unless emulate is set.
func NewMachine(emulate bool) *Machine {
	m := &Machine{}
	m.emulate.Store(emulate)
	return m
}

// Check reports whether this host has a QEMU for the architecture.
func Check(arch string) error {
	_, err := findQEMU(arch)
	return err
}

func findQEMU(arch string) (string, error) {
	p, known := platforms[arch]
	if !known {
		return "", fmt.Errorf("cannot boot a kernel for %s", arch)
	}
	candidates := []string{p.program}
	if arch == runtime.GOARCH {
		candidates = append(candidates, "/usr/libexec/qemu-kvm")
	}
	for _, candidate := range candidates {
		if program, err := exec.LookPath(candidate); err == nil {
			return program, nil
		}
	}
	return "", diag.WithFix(fmt.Errorf("%s is not installed", p.program), "install %s (Debian, Ubuntu) or qemu-kvm (EL)",
		p.debianPackage)
}

func kvmOpens() bool {
	device, err := os.OpenFile("/dev/kvm", os.O_RDWR, 0)
	return err == nil && device.Close() == nil
}

func (m *Machine) run(ctx context.Context, arch, kernel, initramfs string, log io.Writer) (string, error) {
	program, err := findQEMU(arch)
	if err != nil {
		return "", err
	}
	p := platforms[arch]
	command := func(accelerator, cpu string) []string {
		// Only a crash may write to the console, so the guest's lines stay whole.
		return []string{program, "-machine", p.machine, "-accel", accelerator, "-cpu", cpu, "-m", "1024",
			"-nodefaults", "-no-user-config", "-display", "none", "-serial", "stdio", "-no-reboot",
			"-kernel", kernel, "-initrd", initramfs, "-append", "console=" + p.console + " loglevel=1 oops=panic panic=-1"}
	}
	if !m.emulate.Load() && arch == runtime.GOARCH && kvmOpens() {
		console, err := runQEMU(ctx, command("kvm", "host"), kvmStartTimeout, log)
		if ctx.Err() != nil || strings.Contains(console, marker) {
			return console, err
		}
		fmt.Fprintln(log, "KVM did not start the guest, so it is emulated instead")
		m.emulate.Store(true)
	}
	return runQEMU(ctx, command("tcg", "max"), bootTimeout, log)
}

// runQEMU runs QEMU until the guest has finished or died, and returns the console.
func runQEMU(ctx context.Context, command []string, startTimeout time.Duration, log io.Writer) (string, error) {
	running, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	timeout := errors.New("the guest did not finish in time")
	timer := time.AfterFunc(startTimeout, func() { stop(timeout) })
	defer timer.Stop()

	qemu := exec.CommandContext(running, command[0], command[1:]...)
	output, err := qemu.StdoutPipe()
	if err != nil {
		return "", err
	}
	qemu.Stderr = qemu.Stdout
	if err := qemu.Start(); err != nil {
		return "", err
	}
	var console strings.Builder
	finished := false
	for lines := bufio.NewScanner(output); !finished && lines.Scan(); {
		line := lines.Text()
		fmt.Fprintln(io.MultiWriter(log, &console), line)
		if strings.HasPrefix(line, marker+"kernel") {
			timer.Reset(bootTimeout)
		}
		if finished = line == marker+"finished"; finished {
			stop(nil)
		}
	}
	err = qemu.Wait()
	switch {
	case finished:
		err = nil
	case ctx.Err() != nil:
		err = ctx.Err()
	case running.Err() != nil:
		err = fmt.Errorf("%w:\n%s", timeout, crashLines(console.String()))
	case err != nil:
		err = fmt.Errorf("%s: %w:\n%s", command[0], err, crashLines(console.String()))
	}
	return console.String(), err
}
