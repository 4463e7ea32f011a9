package dagger

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"time"

	"gdrstack/pipeline/internal/base/diag"
)

// The variables that `dagger run` sets.
const (
	PortVariable  = "DAGGER_SESSION_PORT"
	TokenVariable = "DAGGER_SESSION_TOKEN"
)

const (
	// The dagger command allows itself ten minutes to fetch and start an engine.
	startTimeout = 11 * time.Minute
	stopTimeout  = 30 * time.Second
)

// A Session is where a dagger command listens on loopback.
type Session struct {
	Port  int    `json:"port"`
	Token string `json:"session_token"`
	// TraceParent is the span that Dagger shows for this program, and TracesURL takes the spans below it.
	TraceParent string `json:"-"`
	TracesURL   string `json:"-"`
}

// SessionFrom returns the session of `dagger run` or of a module's nested command, or nil if there is none.
func SessionFrom(getenv func(string) string) (*Session, error) {
	if getenv(PortVariable) == "" {
		return nil, nil
	}
	port, err := strconv.ParseUint(getenv(PortVariable), 10, 16)
	if err != nil || getenv(TokenVariable) == "" {
		return nil, diag.Usage("%s=%s needs to be a port, with a token in %s", PortVariable, getenv(PortVariable), TokenVariable).
			WithFix("run `dagger run gdrstack ...`, or unset %s", PortVariable)
	}
	return &Session{
		Port: int(port), Token: getenv(TokenVariable),
		TraceParent: getenv("TRACEPARENT"), TracesURL: getenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"),
	}, nil
}

// startSession runs `dagger session`, which lasts until stop or this process's death closes its input.
func startSession(ctx context.Context, scratch string) (session Session, stop func() error, err error) {
	stderr, err := os.CreateTemp(scratch, "stderr")
	if err != nil {
		return session, nil, err
	}
	defer stderr.Close()
	lifetime, end := context.WithCancel(context.WithoutCancel(ctx))
	command := exec.CommandContext(lifetime, "dagger", "session", "--silent")
	// Outside a checkout it writes no lock file; outside our process group,
	// Ctrl-C leaves it alive to cancel the running steps.
	command.Dir = scratch
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	command.Stderr = stderr
	command.WaitDelay = stopTimeout
	stdout, err := startWithPipes(command)
	if err != nil {
		end()
		return session, nil, fmt.Errorf("starting dagger: %w", err)
	}
	stop = func() error {
		end()
		// Its status says nothing of the steps, which have had their answers.
		_ = command.Wait()
		return nil
	}
	if session, err = readHandshake(ctx, stdout); err != nil {
		_ = command.Process.Signal(syscall.SIGTERM)
		_ = stop()
		said, _ := os.ReadFile(stderr.Name())
		return session, nil, fmt.Errorf("`dagger session` did not start: %w\n%s", err, strings.TrimSpace(string(said[max(0, len(said)-4096):])))
	}
	return session, stop, nil
}

func startWithPipes(command *exec.Cmd) (stdout io.Reader, err error) {
	stdin, err := command.StdinPipe()
	if err != nil {
		return nil, err
	}
	command.Cancel = stdin.Close
	if stdout, err = command.StdoutPipe(); err != nil {
		return nil, err
	}
	return stdout, command.Start()
}

func readHandshake(ctx context.Context, stdout io.Reader) (session Session, err error) {
	lines := make(chan string, 1)
	go func() {
		reader := bufio.NewReader(stdout)
		line, _ := reader.ReadString('\n')
		lines <- line
		_, _ = io.Copy(io.Discard, reader)
	}()
	select {
	case <-ctx.Done():
		return session, ctx.Err()
	case <-time.After(startTimeout):
		return session, errors.New("it did not answer in time")
	case line := <-lines:
		// The line is not quoted, as it may hold the token.
		if json.Unmarshal([]byte(line), &session) != nil || session.Port == 0 || session.Token == "" {
			return session, errors.New("it gave no port and token")
		}
		return session, nil
	}
}
