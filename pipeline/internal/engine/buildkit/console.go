package buildkit

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/moby/buildkit/client"
	"github.com/moby/buildkit/client/llb"
	gateway "github.com/moby/buildkit/frontend/gateway/client"
	"github.com/moby/buildkit/solver/pb"

	"gdrstack/pipeline/internal/engine"
)

// An attachedMount is a container's mount, with the graph of its files if it has any.
type attachedMount struct {
	gateway.Mount
	files *llb.State
}

// translateAttached is translate for a step with a console. A graph's commands have no
// input, so the main one runs in a container of its own, which leaves no layer.
func (c capabilities) translateAttached(_ context.Context, step engine.Step, _ string) (request, error) {
	if step.Run.Network || len(step.Run.Secrets) > 0 {
		return nil, errors.New("a command with a console gets neither the network nor secrets")
	}
	t, err := c.newTranslation(step)
	if err != nil {
		return nil, err
	}
	mounts, err := t.attachedMounts(step)
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context, daemon *client.Client, statuses chan *client.SolveStatus) error {
		var commandErr error
		_, err := daemon.Build(ctx, t.options, "", func(ctx context.Context, builder gateway.Client) (*gateway.Result, error) {
			container, err := newContainer(ctx, builder, step.Arch, mounts)
			if err != nil {
				return nil, err
			}
			commandErr = attach(ctx, container, step.Run, step.Console)
			// Release repeats the command's failure, and the daemon releases what is left when the build ends.
			_ = container.Release(ctx)
			return gateway.NewResult(), nil
		}, statuses)
		return errors.Join(commandErr, err)
	}, nil
}

func (t *translation) attachedMounts(step engine.Step) ([]attachedMount, error) {
	root, err := t.setUp(step)
	if err != nil {
		return nil, err
	}
	mounts := []attachedMount{
		{Mount: gateway.Mount{Dest: "/"}, files: &root},
		{Mount: gateway.Mount{Dest: "/dev/shm", MountType: pb.MountType_TMPFS}},
	}
	for _, mount := range step.Run.Mounts {
		files, selector, err := t.local(mount)
		if err != nil {
			return nil, err
		}
		mounts = append(mounts, attachedMount{gateway.Mount{Dest: mount.Target, Selector: selector, Readonly: true}, &files})
	}
	for _, cache := range step.Run.Caches {
		shared := &pb.CacheOpt{ID: cacheID(cache), Sharing: pb.CacheSharingOpt_SHARED}
		mounts = append(mounts, attachedMount{Mount: gateway.Mount{Dest: cache.Target, MountType: pb.MountType_CACHE, CacheOpt: shared}})
	}
	return mounts, nil
}

func newContainer(ctx context.Context, builder gateway.Client, arch string, mounts []attachedMount) (gateway.Container, error) {
	wanted := gateway.NewContainerRequest{Hostname: engine.Hostname, NetMode: pb.NetMode_NONE}
	for _, mount := range mounts {
		if mount.files != nil {
			definition, err := marshal(ctx, *mount.files, arch)
			if err != nil {
				return nil, err
			}
			result, err := builder.Solve(ctx, gateway.SolveRequest{Definition: definition.ToPB(), Evaluate: true})
			if err != nil {
				return nil, err
			}
			mount.Ref = result.Ref
		}
		wanted.Mounts = append(wanted.Mounts, mount.Mount)
	}
	return builder.NewContainer(ctx, wanted)
}

func attach(ctx context.Context, container gateway.Container, command engine.Command, console *engine.Console) error {
	start := gateway.StartRequest{
		Args: command.Args, Env: lastOfEach(command.Env), Cwd: command.Dir, Tty: console.Sizes != nil,
		Stdout: unclosed{console.Stdout}, Stderr: unclosed{console.Stderr},
	}
	if console.Stdin != nil {
		start.Stdin = io.NopCloser(console.Stdin)
	}
	process, err := container.Start(ctx, start)
	if err != nil {
		return fmt.Errorf("starting the command: %w", err)
	}
	var resizing sync.WaitGroup
	defer resizing.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	resizing.Go(func() {
		for {
			select {
			case <-ctx.Done():
				return
			case size := <-console.Sizes:
				_ = process.Resize(ctx, gateway.WinSize{Rows: uint32(size.Rows), Cols: uint32(size.Columns)}) // it may have ended
			}
		}
	})
	return process.Wait()
}

// lastOfEach keeps the last value of each variable, as a graph does.
func lastOfEach(env []string) []string {
	list := &llb.EnvList{}
	for _, pair := range env {
		name, value, _ := strings.Cut(pair, "=")
		list = list.AddOrReplace(name, value)
	}
	return list.ToArray()
}

type unclosed struct{ io.Writer }

func (unclosed) Close() error { return nil }
