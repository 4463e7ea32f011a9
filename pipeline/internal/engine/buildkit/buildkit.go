// Package buildkit runs steps on BuildKit, embedded in this process or in a
// separate daemon. No other package imports BuildKit.
package buildkit

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strconv"
	"sync"

	"github.com/moby/buildkit/client"
	gateway "github.com/moby/buildkit/frontend/gateway/pb"
	"github.com/moby/buildkit/util/grpcerrors"
	"github.com/sirupsen/logrus"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/grpclog"

	"gdrstack/pipeline/internal/engine"
)

const (
	maxAttempts = 3
	clipMarker  = "[output clipped, log limit "
	clipAdvice  = "[gdrstack: for whole logs, start the daemon with BUILDKIT_STEP_LOG_MAX_SIZE=-1 and BUILDKIT_STEP_LOG_MAX_SPEED=-1]\n"
)

// Engine is a connection to one BuildKit.
type Engine struct {
	client       *client.Client
	info         engine.Info
	capabilities capabilities
	// heartbeat is nil when the daemon is this process, which cannot be lost.
	heartbeat *heartbeat
	// finished, if set, is told of each step that has ended.
	finished func(engine.Step)
	// attachLog, if set, gives a step's main command a shorter way to its log.
	attachLog func(*engine.Step, *logSink) (detach func())
	// emulate, if set, readies a step of another architecture.
	emulate func(context.Context, *engine.Step) error
	stop    func() error
}

// silenceLibraries keeps the libraries' logs off the terminal; their errors are returned anyway.
var silenceLibraries = sync.OnceFunc(func() {
	logrus.SetOutput(io.Discard)
	logrus.SetLevel(logrus.PanicLevel)
	grpclog.SetLoggerV2(grpclog.NewLoggerV2(io.Discard, io.Discard, io.Discard))
})

// Info describes the engine.
func (e *Engine) Info() engine.Info { return e.info }

// Close ends the connection, and stops the daemon if it is embedded.
func (e *Engine) Close() error { return e.stop() }

// WithPrivileged returns the same engine, but giving all of root's powers to
// the chosen commands. A stand-in for another engine needs that; builds do not.
func (e *Engine) WithPrivileged(chosen func(engine.Command) bool) *Engine {
	privileged := *e
	privileged.capabilities.privileged = chosen
	return &privileged
}

// Run implements engine.Engine.
func (e *Engine) Run(ctx context.Context, step engine.Step, outDir string, log io.Writer) error {
	step, err := engine.Prepare(step, e.info, outDir)
	if err != nil {
		return err
	}
	if e.emulate != nil {
		if err := e.emulate(ctx, &step); err != nil {
			return fmt.Errorf("%s: %w", step.Name, err)
		}
	}
	if e.finished != nil {
		defer e.finished(step)
	}
	sink := &logSink{log: log}
	if e.attachLog != nil && step.Console == nil {
		defer e.attachLog(&step, sink)()
	}
	for attempt := 1; ; attempt++ {
		err = e.solve(ctx, step, outDir, sink)
		// Steps share one transfer of a root, which breaks for all of them when
		// the step that was sending it ends.
		again := grpcerrors.Code(err) == codes.Unavailable || e.capabilities.noteRefusal(err)
		if !again || attempt == maxAttempts || sink.wasUsed() || !canRepeat(step, outDir) {
			break
		}
	}
	logErr := sink.end()
	if err != nil {
		return e.explain(ctx, step.Name, err)
	}
	if logErr != nil {
		return fmt.Errorf("%s: writing the log: %w", step.Name, logErr)
	}
	return nil
}

// canRepeat is false once a step may have left output, or read a user's input.
func canRepeat(step engine.Step, outDir string) bool {
	entries, _ := os.ReadDir(outDir)
	return step.Console == nil && (step.Output == "" || len(entries) == 0)
}

func (e *Engine) solve(ctx context.Context, step engine.Step, outDir string, sink *logSink) error {
	translate := e.capabilities.translate
	if step.Console != nil {
		translate = e.capabilities.translateAttached
	}
	run, err := translate(ctx, step, outDir)
	if err != nil {
		return err
	}
	statuses := make(chan *client.SolveStatus)
	var copying sync.WaitGroup
	copying.Go(func() { sink.drain(statuses) })
	defer copying.Wait()
	return e.heartbeat.during(ctx, func(ctx context.Context) error { return run(ctx, e.client, statuses) })
}

func (e *Engine) explain(ctx context.Context, step string, err error) error {
	if ctx.Err() != nil {
		return fmt.Errorf("%s: %w", step, ctx.Err())
	}
	// Check the daemon first: when it dies, its commands report an exit code too.
	if e.heartbeat != nil && (grpcerrors.Code(err) == codes.Unavailable || errors.Is(err, errSilent) || !e.heartbeat.answers(ctx)) {
		return fmt.Errorf("%s: %w: %s: %w", step, engine.ErrLost, e.info.Name, err)
	}
	if code, ok := exitCode(err); ok {
		return &engine.ExitError{Step: step, Code: code}
	}
	return fmt.Errorf("%s: engine %s: %w", step, e.info.Name, withoutScript{err})
}

// scriptText is how BuildKit, and Docker 20.10's, name a command that failed: by all of its arguments.
var scriptText = regexp.MustCompile(`(?s)process ".*" did not complete successfully: |executor failed running \[.*\]: `)

// withoutScript is an error whose message leaves that out.
type withoutScript struct{ error }

func (w withoutScript) Error() string { return scriptText.ReplaceAllString(w.error.Error(), "") }
func (w withoutScript) Unwrap() error { return w.error }

// Older daemons send the code only as text, and all do so for 255.
var exitText = regexp.MustCompile(`(?:^|: )exit code: (\d+)$`)

func exitCode(err error) (int, bool) {
	if exit, ok := errors.AsType[*gateway.ExitError](err); ok {
		return int(exit.ExitCode), exit.ExitCode != gateway.UnknownExitStatus || exitText.MatchString(err.Error())
	}
	match := exitText.FindStringSubmatch(err.Error())
	if match == nil {
		return 0, false
	}
	code, err := strconv.Atoi(match[1])
	return code, err == nil
}
