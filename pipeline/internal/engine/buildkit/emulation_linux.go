package buildkit

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"sync"

	"github.com/containerd/containerd/v2/core/mount"
	"github.com/moby/buildkit/executor"
	"github.com/moby/buildkit/executor/resources"
	recorders "github.com/moby/buildkit/executor/resources/types"
	"github.com/moby/buildkit/executor/runcexecutor"
	"github.com/moby/buildkit/solver/pb"
	"github.com/moby/buildkit/util/network/netproviders"
	"github.com/moby/buildkit/util/rootless/mountopts"

	"gdrstack/pipeline/internal/base/disk"
	"gdrstack/pipeline/internal/base/shell"
	"gdrstack/pipeline/internal/base/userns"
	"gdrstack/pipeline/internal/engine"
	"gdrstack/pipeline/internal/engine/emulate"
)

// emulatedVariable marks a command to the executor, which is not told a command's architecture.
// The executor takes it out of the environment.
const emulatedVariable = "GDRSTACK_EMULATED=1"

// runcScript is runc, started by the command line in the file beside it.
const runcScript = "#!/bin/sh\n. \"$0.command\"\n"

// emulation is an executor that also runs the commands of the one other architecture.
type emulation struct {
	executor.Executor
	// private starts runc in the user namespace that has gdrstack's own binfmt_misc handler.
	private      executor.Executor
	runc, script string

	mutex    sync.Mutex
	emulator *emulate.Emulator
}

// newEmulation wraps the executor of the worker whose state is in root.
func newEmulation(native executor.Executor, root, runc string) (*emulation, error) {
	e := &emulation{Executor: native, runc: runc, script: filepath.Join(root, "emulated-runc")}
	if err := disk.WriteFile(e.script, []byte(runcScript), 0o700); err != nil {
		return nil, err
	}
	networks, _, _, err := netproviders.Providers(netproviders.Opt{Mode: "host"})
	if err != nil {
		return nil, err
	}
	monitor, err := resources.NewMonitor()
	if err != nil {
		return nil, err
	}
	e.private, err = runcexecutor.New(runcexecutor.Opt{
		Root: filepath.Join(root, "executor"), CommandCandidates: []string{e.script},
		Rootless: userns.Inside(), ResourceMonitor: monitor,
	}, networks)
	return e, err
}

// preparer returns what readies a step of another architecture. It tells notice of the first one.
func (e *emulation) preparer(notice func(string)) func(context.Context, *engine.Step) error {
	var told sync.Once
	return func(ctx context.Context, step *engine.Step) error {
		if step.Arch == runtime.GOARCH {
			return nil
		}
		private, err := e.start(ctx, step.Arch)
		if err != nil {
			return fmt.Errorf("%w; or add an %s worker with --engine ADDRESS", err, step.Arch)
		}
		if notice != nil {
			told.Do(func() {
				notice(fmt.Sprintf("%s steps run under emulation, which is slow; add an %[1]s worker with --engine ADDRESS", step.Arch))
			})
		}
		if private {
			for i := range step.Setup {
				step.Setup[i].Env = append(step.Setup[i].Env, emulatedVariable)
			}
			step.Run.Env = append(step.Run.Env, emulatedVariable)
		}
		return nil
	}
}

func (e *emulation) start(ctx context.Context, arch string) (private bool, err error) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	if e.emulator != nil {
		return e.emulator.Private(), nil
	}
	emulator, err := emulate.Start(ctx, arch)
	if err != nil {
		return false, err
	}
	// In a user namespace runc would list its containers under that directory, where the clean-up does not look.
	command := "unset XDG_RUNTIME_DIR\nexec " + shell.Join(emulator.Command(e.runc)...) + " \"$@\"\n"
	if err := disk.WriteFile(e.script+".command", []byte(command), 0o600); err != nil {
		return false, errors.Join(err, emulator.Close())
	}
	e.emulator = emulator
	return emulator.Private(), nil
}

func (e *emulation) close() error {
	if e.emulator == nil {
		return nil
	}
	return e.emulator.Close()
}

// Run implements executor.Executor.
func (e *emulation) Run(ctx context.Context, id string, root executor.Mount, mounts []executor.Mount, process executor.ProcessInfo, started chan<- struct{}) (recorders.Recorder, error) {
	i := slices.Index(process.Meta.Env, emulatedVariable)
	if i < 0 {
		return e.Executor.Run(ctx, id, root, mounts, process, started)
	}
	process.Meta.Env = slices.Delete(slices.Clone(process.Meta.Env), i, i+1)
	mounts = slices.Clone(mounts)
	for i := range mounts {
		mounts[i].Src = keepingFlags{mounts[i].Src}
	}
	if process.Meta.NetMode != pb.NetMode_NONE {
		mounts = append(mounts, executor.Mount{Src: keepingFlags{hostSys}, Dest: "/sys", Readonly: true})
	}
	return e.private.Run(ctx, id, root, mounts, process, started)
}

// keepingFlags repeats flags such as nodev in a bind mount's options. A user namespace may not drop them.
type keepingFlags struct{ executor.Mountable }

// Mount implements executor.Mountable.
func (k keepingFlags) Mount(ctx context.Context, readonly bool) (executor.MountableRef, error) {
	ref, err := k.Mountable.Mount(ctx, readonly)
	return mountsWithFlags{ref}, err
}

type mountsWithFlags struct{ executor.MountableRef }

// Mount implements executor.MountableRef.
func (m mountsWithFlags) Mount() ([]mount.Mount, func() error, error) {
	mounts, release, err := m.MountableRef.Mount()
	if err != nil {
		return nil, nil, err
	}
	if mounts, err = mountopts.FixUp(mounts); err != nil {
		return nil, nil, errors.Join(err, release())
	}
	return mounts, release, nil
}

// hostSys is the host's /sys. A user namespace can mount a new one only along with a network of its own.
var hostSys = kernelMount{Type: "bind", Source: "/sys", Options: []string{"rbind", "ro", "rro"}}
