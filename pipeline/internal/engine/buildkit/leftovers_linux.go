package buildkit

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/containerd/containerd/v2/core/mount"
	"github.com/opencontainers/runtime-spec/specs-go"
)

// leftovers are the containers and mounts of one state directory, which outlive
// a process that is killed.
type leftovers struct {
	runc string
	dir  string
}

// guardScript waits until its input closes, which the death of this process
// also does, and then ends the containers whose bundles are under $2,
// and takes away what BuildKit has mounted for them there and in the temporary directory, $3.
const guardScript = `trap '' INT TERM HUP
read -r _
for bundle in "$2"/runc-*/executor/*/; do
	[ -d "$bundle" ] || continue
	bundle=${bundle%/}
	"$1" delete --force "${bundle##*/}"
	umount -l "$bundle/rootfs"
	grep -o '"source":"[^"]*"' "$bundle/config.json" | cut -d '"' -f 4 | while read -r source; do
		case $source in "$3"/buildkit-*) name=${source#"$3"/}; umount -l "$3/${name%%/*}" && rmdir "$3/${name%%/*}" ;; esac
	done
done
for point in "$2"/runc-*/cachemounts/buildkit*; do
	[ -d "$point" ] && umount -l "$point" && rmdir "$point"
done
grep -F "$2/" /proc/self/mountinfo | while read -r _ _ _ _ point _; do
	case $point in "$3"/buildkit-* | "$3"/containerd-*) umount -l "$point" && rmdir "$point" ;; esac
done
exit 0`

// guard starts a process that ends the containers if this one is killed. It
// shares the lock, so that the next run does not start before it is done.
func (l leftovers) guard(lock *os.File) (release func() error, err error) {
	command := exec.Command("/bin/sh", "-c", guardScript, "gdrstack-guard", l.runc, l.dir, filepath.Clean(os.TempDir()))
	command.Dir = "/"
	command.ExtraFiles = []*os.File{lock}
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	input, err := command.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := command.Start(); err != nil {
		return nil, err
	}
	return func() error { return errors.Join(input.Close(), command.Wait()) }, nil
}

// remove ends the containers, and takes away their mounts and bundles.
func (l leftovers) remove() error {
	l.deleteContainers()
	roots, err := fs.Glob(os.DirFS(l.dir), "runc-*/executor/*/rootfs")
	if err != nil {
		return err
	}
	for _, root := range roots {
		bundle := filepath.Join(l.dir, filepath.Dir(root))
		removeTemporaryMounts(bundle)
		if err := mount.UnmountRecursive(filepath.Join(bundle, "rootfs"), syscall.MNT_DETACH); err != nil && !errors.Is(err, os.ErrNotExist) {
			return fmt.Errorf("unmounting what an earlier run left: %w", err)
		}
		if err := os.RemoveAll(bundle); err != nil {
			return err
		}
	}
	return nil
}

// deleteContainers ignores errors, as a container may end by itself meanwhile.
func (l leftovers) deleteContainers() {
	list, _ := exec.Command(l.runc, "list", "--format", "json").Output()
	var containers []struct{ ID, Bundle string }
	_ = json.Unmarshal(list, &containers)
	for _, container := range containers {
		if strings.HasPrefix(container.Bundle, l.dir+"/") {
			_ = exec.Command(l.runc, "delete", "--force", container.ID).Run()
		}
	}
}

// removeTemporaryMounts takes away the secrets and inputs that BuildKit mounted
// for a container in the temporary directory, as far as it can.
func removeTemporaryMounts(bundle string) {
	config, _ := os.ReadFile(filepath.Join(bundle, "config.json"))
	var spec specs.Spec
	_ = json.Unmarshal(config, &spec)
	for _, entry := range spec.Mounts {
		for dir := entry.Source; filepath.IsAbs(dir) && dir != "/"; dir = filepath.Dir(dir) {
			name := filepath.Base(dir)
			if filepath.Dir(dir) == filepath.Clean(os.TempDir()) && strings.HasPrefix(name, "buildkit-") {
				_ = mount.UnmountRecursive(dir, syscall.MNT_DETACH)
				_ = os.Remove(dir)
			}
		}
	}
}
