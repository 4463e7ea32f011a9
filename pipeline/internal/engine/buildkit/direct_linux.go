package buildkit

import (
	"context"
	"crypto/rand"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/moby/buildkit/executor"
	resources "github.com/moby/buildkit/executor/resources/types"

	"gdrstack/pipeline/internal/engine"
)

// directVariable names a command's log to the executor, which takes it out of the environment.
const directVariable = "GDRSTACK_DIRECT_LOG="

// directLogs is an executor that writes a main command's output straight to its
// step's log. BuildKit's own way keeps every line in memory until the step ends.
type directLogs struct {
	executor.Executor
	sinks sync.Map
}

// attach makes a step's main command write to sink, until detach is called.
func (d *directLogs) attach(step *engine.Step, sink *logSink) (detach func()) {
	id := rand.Text()
	step.Run.Env = append(slices.Clone(step.Run.Env), directVariable+id)
	sink.marker, sink.reached = []byte(id+"\n"), make(chan struct{}, maxAttempts)
	d.sinks.Store(id, sink)
	return func() { d.sinks.Delete(id) }
}

// Run implements executor.Executor.
func (d *directLogs) Run(ctx context.Context, id string, root executor.Mount, mounts []executor.Mount, process executor.ProcessInfo, started chan<- struct{}) (resources.Recorder, error) {
	env := process.Meta.Env
	if i := slices.IndexFunc(env, func(pair string) bool { return strings.HasPrefix(pair, directVariable) }); i >= 0 {
		found, ok := d.sinks.Load(strings.TrimPrefix(env[i], directVariable))
		process.Meta.Env = slices.Delete(slices.Clone(env), i, i+1)
		if ok {
			sink := found.(*logSink)
			// The setup commands' last lines may still be on their way. The marker follows them.
			if _, err := process.Stdout.Write(sink.marker); err != nil {
				return nil, err
			}
			select {
			case <-sink.reached:
			case <-ctx.Done():
			case <-time.After(10 * time.Second):
			}
			process.Stdout, process.Stderr = sink, sink
		}
	}
	return d.Executor.Run(ctx, id, root, mounts, process, started)
}
