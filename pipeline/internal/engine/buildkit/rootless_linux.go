package buildkit

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/containerd/containerd/v2/core/mount"
	"github.com/moby/buildkit/executor"
	resources "github.com/moby/buildkit/executor/resources/types"
	"github.com/moby/buildkit/solver/pb"
	"github.com/moby/sys/user"
	"golang.org/x/sys/unix"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/base/disk"
	"gdrstack/pipeline/internal/base/shell"
)

// prepareRootless readies a state directory for the root of a user namespace. It returns a runc that lists
// its containers there: /run is not the user's to write, and $XDG_RUNTIME_DIR goes when the user logs out.
func prepareRootless(dir, runc string) (string, error) {
	// A shared directory's group would pass to every layer, and the namespace has no id for it.
	if err := errors.Join(os.Chown(dir, 0, 0), os.Chmod(dir, 0o700)); err != nil {
		return "", err
	}
	if err := checkOwners(dir); err != nil {
		return "", diag.WithFix(fmt.Errorf("this file system does not take subordinate ids, as NFS does not: %w", err),
			"name a directory on a local disk with --cache DIR")
	}
	script := filepath.Join(dir, "rootless-runc")
	text := "#!/bin/sh\nexec " + shell.Join(runc, "--root", filepath.Join(dir, "containers")) + " \"$@\"\n"
	return script, disk.WriteFile(script, []byte(text), 0o700)
}

func checkOwners(dir string) error {
	probe, err := os.CreateTemp(dir, "owner")
	if err != nil {
		return err
	}
	return errors.Join(probe.Chown(1, 1), probe.Close(), os.Remove(probe.Name()))
}

// withSys is an executor that gives back the /sys which rootless BuildKit leaves out, and in which UCX and
// MPI look for processors and interfaces.
type withSys struct{ executor.Executor }

// Run implements executor.Executor.
func (w withSys) Run(ctx context.Context, id string, root executor.Mount, mounts []executor.Mount, process executor.ProcessInfo, started chan<- struct{}) (resources.Recorder, error) {
	sys := sysfs
	if process.Meta.NetMode != pb.NetMode_NONE {
		sys = hostSys
		// Before Linux 5.12 the mounts below cannot be made read-only. They still allow only what the user may do anyway.
		if errors.Is(unix.MountSetattr(-1, "", 0, &unix.MountAttr{}), unix.ENOSYS) {
			sys.Options = []string{"rbind", "ro"}
		}
	}
	// BuildKit drops the mounts whose path starts with /sys.
	mounts = append(slices.Clone(mounts), executor.Mount{Src: sys, Dest: "/./sys", Readonly: true})
	return w.Executor.Run(ctx, id, root, mounts, process, started)
}

var sysfs = kernelMount{Type: "sysfs", Source: "sysfs", Options: []string{"nosuid", "noexec", "nodev", "ro"}}

// A kernelMount is a mount that is no layer, and needs no preparing.
type kernelMount mount.Mount

// Mount implements executor.Mountable.
func (k kernelMount) Mount(context.Context, bool) (executor.MountableRef, error) {
	k.Options = slices.Clone(k.Options)
	return readyMounts{mount.Mount(k)}, nil
}

type readyMounts []mount.Mount

// Mount implements executor.MountableRef.
func (r readyMounts) Mount() ([]mount.Mount, func() error, error) {
	return r, func() error { return nil }, nil
}

// IdentityMapping implements executor.MountableRef.
func (readyMounts) IdentityMapping() *user.IdentityMapping { return nil }
