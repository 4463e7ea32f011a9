// Package boot starts a kernel in QEMU and loads modules in it with the
// target distro's own modprobe and configuration.
package boot

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
)

// A Module is one that the test loads.
type Module struct {
	Name string
	// NoDevice is what the module logs when it linked but found no hardware.
	// Without it, a module that does not stay loaded has failed.
	NoDevice string
	// Devices must be character devices under /dev once it is loaded.
	Devices []string
	// Needs names modules that it depends on and that may be absent from the
	// root, such as a driver that nodes get from a runfile.
	Needs []string
}

// A Verdict says how far a module got.
type Verdict string

// The verdicts, from the most proved to the least.
const (
	Loaded    Verdict = "loaded"
	NoDevice  Verdict = "linked, no device"
	NotLoaded Verdict = "symbols checked, not loaded"
	Failed    Verdict = "failed"
)

// A Result is what became of one module.
type Result struct {
	Module  string
	Verdict Verdict
	Detail  string
}

// A Test is one kernel and the modules to load in it.
type Test struct {
	Kernel  string
	Arch    string
	Modules []Module
}

// Boot starts the kernel that the test's StageScript left in dir, and returns
// a result for each module, in load order. The console goes to log.
func (m *Machine) Boot(ctx context.Context, test Test, dir string, log io.Writer) ([]Result, error) {
	staged, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer staged.Close()
	loads, err := planLoads(test, staged)
	if err != nil {
		return nil, err
	}
	work, err := os.MkdirTemp("", "gdrstack-boot-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(work)
	// QEMU gets a copy, so that a link in the staged tree cannot name a host file.
	image, err := staged.ReadFile(stagedKernel)
	if err != nil {
		return nil, err
	}
	kernel, initramfs := filepath.Join(work, "vmlinuz"), filepath.Join(work, "initramfs")
	if err := os.WriteFile(kernel, image, 0o600); err != nil {
		return nil, err
	}
	if err := writeInitramfs(initramfs, staged, initScript(loads)); err != nil {
		return nil, fmt.Errorf("writing the initramfs: %w", err)
	}
	console, err := m.run(ctx, test.Arch, kernel, initramfs, log)
	if err != nil {
		return nil, err
	}
	return judge(test.Kernel, loads, console)
}
