package daggertest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gdrstack/pipeline/internal/engine"
)

const (
	privilegedMark = "DAGGERTEST_PRIVILEGED=1"
	errorLimit     = 100 << 10
	execSpan       = "Container.withExec"
)

func isPrivileged(command engine.Command) bool { return slices.Contains(command.Env, privilegedMark) }

// An execution is a command that runs when something reads its result.
type execution struct {
	container
	privileged bool
	// layer is true if the request that named it also took its root file system.
	layer bool
}

type execResult struct {
	stdout, outDir string
	root           []string
}

// Keeps reports whether a name in / is in the file system of a command's result, which Dagger stores.
func (s *Server) Keeps(path string) (found bool) {
	s.results.Range(func(_, known any) bool {
		result, ok := known.(*execResult)
		found = ok && slices.Contains(result.root, path)
		return !found
	})
	return found
}

// execError has the shape of Dagger's error extensions.
type execError struct {
	Type     string   `json:"_type"`
	Command  []string `json:"cmd"`
	ExitCode int      `json:"exitCode"`
	Stdout   string   `json:"stdout"`
	Stderr   string   `json:"stderr"`
}

func (e *execError) Error() string { return fmt.Sprintf("exit code: %d", e.ExitCode) }

// force runs the command unless it has succeeded before. A layer is also cached
// between sessions, though what it printed then is not.
func (e *execution) force(r request) (*execResult, error) {
	for {
		// Requests for one command share its run, which ends with the first of them.
		shared, err, _ := r.running.Do(e.key, func() (any, error) { return e.run(r) })
		if !errors.Is(err, context.Canceled) || r.ctx.Err() != nil {
			result, _ := shared.(*execResult)
			return result, err
		}
	}
}

func (e *execution) run(r request) (*execResult, error) {
	known, _ := r.results.Load(e.key)
	if result, ok := known.(*execResult); ok {
		return result, nil
	}
	step, secrets, err := e.step(r)
	if err != nil {
		return nil, err
	}
	outDir, err := r.newPath()
	if err != nil {
		return nil, err
	}
	span, _ := r.execSpans.Do(e.key, nil)
	printed := &output{scrubber: newScrubber(secrets), report: func(stream int64, text string) { r.telemetry.record(span, stream, text) }}
	err = r.engine.Run(r.ctx, step, outDir, printed)
	stdout, stderr, root := printed.end()
	if exit, ok := errors.AsType[*engine.ExitError](err); ok {
		return nil, &execError{Type: "EXEC_ERROR", Command: e.command.Args, ExitCode: exit.Code, Stdout: cut(stdout), Stderr: cut(stderr)}
	}
	if err != nil {
		return nil, err
	}
	result := &execResult{stdout: stdout, outDir: outDir, root: root}
	r.results.Store(e.key, result)
	return result, nil
}

// step also returns the command's secrets.
func (e *execution) step(r request) (step engine.Step, secrets []string, err error) {
	step = engine.Step{Name: "withExec", Arch: e.arch, Root: e.rootfs.archive, Output: e.writable}
	for _, layer := range e.rootfs.layers {
		if _, err := layer.force(r); err != nil {
			return step, nil, err
		}
		step.Setup = append(step.Setup, layer.engineCommand())
	}
	if e.privileged && r.options.ForbidPrivileged {
		return step, nil, errors.New("security.insecure is not allowed")
	}
	step.Run = e.engineCommand()
	for i, mount := range e.secrets {
		path, _ := r.secrets.Load(string(mount.source))
		data, err := os.ReadFile(filepath.Clean(fmt.Sprint(path)))
		if err != nil {
			return step, nil, err
		}
		step.Run.Secrets[i].Data = data
		secrets = append(secrets, string(data))
	}
	if e.layer {
		step.Setup, step.Run = append(step.Setup, step.Run), engine.Command{Args: []string{"true"}}
	}
	return step, secrets, nil
}

// engineCommand always has the network, and variables that nobody asked for. One
// of them makes the embedded engine's cache follow Dagger's keys.
func (e *execution) engineCommand() engine.Command {
	command := e.command
	command.Network = true
	command.Args = slices.Concat([]string{"/bin/sh", "-c", streamsScript, "dagger"}, command.Args)
	command.Env = slices.Concat(command.Env, []string{"OTEL_RESOURCE_ATTRIBUTES=key=" + e.key})
	if e.privileged {
		command.Env = append(command.Env, privilegedMark)
	}
	for _, mount := range e.secrets {
		command.Secrets = append(command.Secrets, engine.Secret{Target: mount.target})
	}
	return command
}

func cut(stream string) string {
	if extra := len(stream) - errorLimit; extra > 0 {
		stream = fmt.Sprintf("[omitting %d bytes]...%s", extra, stream[extra:])
	}
	return strings.TrimSpace(stream)
}
