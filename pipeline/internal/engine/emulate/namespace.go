package emulate

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strconv"
	"strings"
)

// A namespace is a user namespace with a binfmt_misc of its own, and the process that keeps it.
type namespace struct {
	holder *exec.Cmd
	input  io.Closer
}

// holderScript registers the rule $1 and waits until its input closes, which the death of this process also does.
// Before Linux 6.7 the mount fails in a user namespace, so the host's binfmt_misc is never reached.
// No other process sees the mount, so any directory serves.
const holderScript = `set -e
mount -n -t binfmt_misc binfmt_misc /sys
printf %s "$1" >/sys/register
echo ready
read -r _ || true`

func startNamespace(ctx context.Context, rule string) (*namespace, error) {
	if _, err := exec.LookPath("nsenter"); err != nil {
		return nil, fmt.Errorf("util-linux is needed too: %w", err)
	}
	holder := exec.CommandContext(context.WithoutCancel(ctx), "/bin/sh", "-c", holderScript, "gdrstack-binfmt", rule)
	var complaint strings.Builder
	holder.Dir, holder.Stderr = "/", &complaint
	var err error
	if holder.SysProcAttr, err = sameIDs(); err != nil {
		return nil, err
	}
	input, err := holder.StdinPipe()
	if err != nil {
		return nil, err
	}
	output, err := holder.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := holder.Start(); err != nil {
		return nil, err
	}
	n := &namespace{holder, input}
	if !bufio.NewScanner(output).Scan() {
		err := n.close()
		first, _, _ := strings.Cut(complaint.String(), "\n")
		return nil, fmt.Errorf("%s (%w)", first, err)
	}
	return n, nil
}

// enter returns the start of a command line. Without a mount namespace of its own, the command could mount nothing.
func (n *namespace) enter() []string {
	return []string{"nsenter", "--target", strconv.Itoa(n.holder.Process.Pid), "--user", "--preserve-credentials", "unshare", "--mount", "--"}
}

func (n *namespace) close() error { return errors.Join(n.input.Close(), n.holder.Wait()) }
