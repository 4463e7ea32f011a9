package backend

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"strings"
	"syscall"
	"time"

	"github.com/pkg/sftp"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/base/userns"
)

const (
	sshConfigVariable = "GDRSTACK_SSH_CONFIG"
	// stopTime is how long ssh, or an operation that was cancelled, may take to end.
	stopTime = 3 * time.Second
)

var errDisconnected = errors.New("the ssh connection ended")

// A session is one run of the system's ssh, with an SFTP client on its input and output.
type session struct {
	*sftp.Client
	// root is the repository's absolute path on the server.
	root  string
	input *batchWriter
	stop  func()
	// ended is closed once ssh has exited, and only then may stderr be read.
	ended  chan struct{}
	stderr lastBytes
}

func dial(ctx context.Context, address sshAddress) (*session, error) {
	ssh, err := exec.LookPath("ssh")
	if err != nil {
		return nil, diag.WithFix(err, "install OpenSSH's client")
	}
	life, stop := context.WithCancel(context.WithoutCancel(ctx))
	s := &session{stop: stop, ended: make(chan struct{})}
	line := userns.Outside(append([]string{ssh}, address.arguments(os.Getenv(sshConfigVariable))...)...)
	// ssh stays on the terminal for its prompts, but must outlive Ctrl-C so that the lock can be given up.
	cmd := exec.CommandContext(life, "/bin/sh", append([]string{"-c", `trap '' INT; exec "$@"`, "sh"}, line...)...)
	cmd.Stderr, cmd.WaitDelay = &s.stderr, stopTime
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	input, inputErr := cmd.StdinPipe()
	output, outputErr := cmd.StdoutPipe()
	if err = cmp.Or(inputErr, outputErr); err == nil {
		err = cmd.Start()
	}
	if err != nil {
		stop()
		return nil, err
	}
	go func() {
		_ = cmd.Wait() // What ssh printed says more than its exit code.
		close(s.ended)
	}()
	defer context.AfterFunc(ctx, stop)()

	s.input = &batchWriter{WriteCloser: input}
	if s.Client, err = sftp.NewClientPipe(output, s.input); err == nil {
		if s.root = address.dir; !path.IsAbs(s.root) {
			s.root, err = s.Getwd()
			s.root = path.Join(s.root, address.dir)
		}
	}
	if err != nil {
		return nil, diag.WithFix(fmt.Errorf("cannot start SFTP: %s", cmp.Or(s.lastWords(), err.Error())),
			"check that `sftp` reaches the server with the same user and configuration, and that the host's key is in known_hosts")
	}
	return s, nil
}

// lastWords ends ssh, and returns what it printed.
func (s *session) lastWords() string {
	s.input.Close()
	defer s.stop()
	defer time.AfterFunc(stopTime, s.stop).Stop()
	<-s.ended
	return strings.TrimSpace(strings.ReplaceAll(string(s.stderr), "\r", ""))
}

func (s *session) hasEnded() bool {
	select {
	case <-s.ended:
		return true
	default:
		return false
	}
}

func (s *session) path(name string) string { return path.Join(s.root, name) }

// run runs an operation. The SFTP client cannot cancel a request, so one that outlasts its context ends the session.
func (s *session) run(ctx context.Context, operation func() error) error {
	if err := context.Cause(ctx); err != nil {
		return err
	}
	running, finished := context.WithCancel(context.Background())
	defer finished()
	defer context.AfterFunc(ctx, func() {
		if sleep(running, stopTime) == nil {
			s.stop()
		}
	})()
	switch err := operation(); {
	case err != nil && ctx.Err() != nil:
		return context.Cause(ctx)
	case errors.Is(err, sftp.ErrSSHFxConnectionLost) || errors.Is(err, syscall.EPIPE) || errors.Is(err, os.ErrClosed):
		// The cause is left out, since it may be io.EOF, which a reader would take for the end of a file.
		return diag.WithFix(fmt.Errorf("%w: %s", errDisconnected, cmp.Or(s.lastWords(), "ssh gave no reason")),
			"check the server and the network, then run the command again")
	default:
		return err
	}
}

// lastBytes keeps the end of what is written to it.
type lastBytes []byte

func (b *lastBytes) Write(data []byte) (int, error) {
	const limit = 4 << 10
	*b = append(*b, data...)
	*b = (*b)[max(0, len(*b)-limit):]
	return len(data), nil
}
