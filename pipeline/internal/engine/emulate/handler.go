package emulate

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"

	"gdrstack/pipeline/internal/base/userns"
)

// A handler is a rule in the binfmt_misc of one user namespace. It lasts while a process has that mounted.
type handler struct {
	namespace *os.File
	holder    *exec.Cmd
	input     io.Closer
}

// holderScript registers the rule $1 and waits until its input closes, which the death of this process also does.
// Before Linux 6.7 the mount fails in a user namespace, so the host's binfmt_misc is never reached.
// No other process sees the mount, so any directory serves.
const holderScript = `set -e
mount -n -t binfmt_misc binfmt_misc /sys
printf %s "$1" >/sys/register
echo ready
read -r _ || true`

func register(rule string) (*handler, error) {
	namespace, err := userns.New()
	if err != nil {
		// Only its message, as the fix here is another.
		message, _, _ := strings.Cut(err.Error(), "\n")
		return nil, errors.New("it " + message)
	}
	h := &handler{namespace: namespace}
	if err := h.hold(rule); err != nil {
		return nil, errors.Join(err, namespace.Close())
	}
	return h, nil
}

func (h *handler) hold(rule string) (err error) {
	line := userns.Command(h.namespace, "/bin/sh", "-c", holderScript, "gdrstack-binfmt", rule)
	h.holder = exec.Command(line[0], line[1:]...)
	var complaint strings.Builder
	// Ctrl-C must not take the handler from commands that are still cleaning up.
	h.holder.Dir, h.holder.Stderr, h.holder.SysProcAttr = "/", &complaint, &syscall.SysProcAttr{Setsid: true}
	if h.input, err = h.holder.StdinPipe(); err != nil {
		return err
	}
	output, err := h.holder.StdoutPipe()
	if err != nil {
		return err
	}
	if err := h.holder.Start(); err != nil {
		return err
	}
	if !bufio.NewScanner(output).Scan() {
		err := h.holder.Wait()
		first, _, _ := strings.Cut(complaint.String(), "\n")
		return fmt.Errorf("%s (%w)", first, err)
	}
	return nil
}

func (h *handler) close() error {
	return errors.Join(h.input.Close(), h.holder.Wait(), h.namespace.Close())
}
