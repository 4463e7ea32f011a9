// Package dagger runs steps on Dagger through its GraphQL API. Only
// transport.go knows how queries travel.
package dagger

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/go-version"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/base/once"
	"gdrstack/pipeline/internal/engine"
)

const (
	// oldestVersion is the first with one ID type for all objects.
	oldestVersion = "0.21.1"
	probeTimeout  = time.Minute
)

// Options say how to reach and use Dagger.
type Options struct {
	// Session is the one to join. With none, the dagger command starts one.
	Session *Session
	// Unprivileged gives up switching the network off, for an engine that
	// forbids insecureRootCapabilities.
	Unprivileged bool
	// Local is true when the engine is on this machine.
	Local bool
	// StageDir is where inputs wait to be uploaded. Runs that share one upload each input once.
	// The default is a temporary directory.
	StageDir string
}

// Engine is a Dagger session.
type Engine struct {
	transport transport
	info      engine.Info
	uploads   uploads
	secrets   secrets
	tracer    tracer
	logs      *liveLogs
	// savedLogs are those of failed commands, by their names in the volume.
	savedLogs once.Map[string]
	// The objects that every command uses.
	logVolume, emptyDir, hostsFile id
	stop                           func() error
}

// Open joins or starts a session.
func Open(ctx context.Context, options Options) (*Engine, error) {
	scratch, err := os.MkdirTemp("", "gdrstack-dagger")
	if err != nil {
		return nil, err
	}
	if scratch, err = filepath.Abs(scratch); err != nil {
		return nil, err
	}
	stage, err := openStage(cmp.Or(options.StageDir, filepath.Join(scratch, "stage")))
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(scratch))
	}
	var session Session
	endSession := func() error { return nil }
	if options.Session != nil {
		session = *options.Session
	} else if session, endSession, err = startSession(ctx, scratch); err != nil {
		return nil, errors.Join(err, os.RemoveAll(scratch))
	}

	tracer, err := newTracer(ctx, session)
	if err != nil {
		return nil, errors.Join(err, endSession(), os.RemoveAll(scratch))
	}

	t := newTransport(session)
	e := &Engine{
		transport: t,
		info:      engine.Info{Name: "dagger", Workers: 1, Local: options.Local, IsolatesNetwork: !options.Unprivileged},
		uploads:   uploads{transport: t, stage: stage, known: map[string]*upload{}},
		secrets:   secrets{transport: t, scratch: scratch, files: map[string]*secretFile{}},
		tracer:    tracer,
		logs:      newLiveLogs(),
	}
	following, stopFollowing := context.WithCancel(tracer.underCaller(context.WithoutCancel(ctx)))
	e.stop = sync.OnceValue(func() error {
		e.uploads.expire(following)
		tracer.flush()
		stopFollowing()
		t.client.CloseIdleConnections()
		return errors.Join(endSession(), os.RemoveAll(scratch))
	})
	if err := e.handshake(tracer.underCaller(ctx)); err != nil {
		return nil, errors.Join(fmt.Errorf("cannot use Dagger: %w", err), e.Close())
	}
	subscribe(following, t, e.logs)
	return e, nil
}

func (e *Engine) handshake(ctx context.Context) error {
	facts, err := query[struct{ Version, DefaultPlatform string }](ctx, e.transport, nil, "version defaultPlatform")
	if err != nil {
		return err
	}
	if found, err := version.NewVersion(facts.Version); err == nil && found.Core().LessThan(version.Must(version.NewVersion(oldestVersion))) {
		return diag.WithFix(fmt.Errorf("its engine is %s", facts.Version), "install Dagger %s or later", oldestVersion)
	}
	arch, _, _ := strings.Cut(strings.TrimPrefix(facts.DefaultPlatform, "linux/"), "/")
	e.info.Arches = []string{arch}

	if e.logVolume, err = idOf(ctx, e.transport, from("cacheVolume", arg("key", "gdrstack-logs"))); err != nil {
		return err
	}
	if e.emptyDir, err = idOf(ctx, e.transport, from("directory")); err != nil {
		return err
	}
	hosts := "127.0.0.1\tlocalhost " + engine.Hostname + "\n::1\tlocalhost ip6-localhost ip6-loopback\n"
	e.hostsFile, err = idOf(ctx, e.transport, from("file", arg("name", "hosts"), arg("contents", hosts)))
	return err
}

// Info describes the engine.
func (e *Engine) Info() engine.Info { return e.info }

// Close ends the session if Open started it.
func (e *Engine) Close() error { return e.stop() }

// Run implements engine.Engine.
func (e *Engine) Run(ctx context.Context, step engine.Step, outDir string, log io.Writer) error {
	step, err := engine.Prepare(step, e.info, outDir)
	if err != nil {
		return err
	}
	if log == nil {
		log = io.Discard
	}
	ctx, end := e.tracer.start(e.tracer.underCaller(ctx), engine.Title(ctx, step))
	if err = e.run(ctx, step, outDir, log); err != nil {
		err = e.explain(ctx, step.Name, err)
	}
	end(err)
	return err
}

func (e *Engine) explain(ctx context.Context, step string, err error) error {
	if ctx.Err() != nil {
		return fmt.Errorf("%s: %w", step, ctx.Err())
	}
	failure, answered := errors.AsType[*queryError](err)
	switch {
	case errors.Is(err, errUnreachable), answered && !e.answers(ctx):
		return fmt.Errorf("%s: %w: %w", step, engine.ErrLost, err)
	case answered && failure.isExit():
		return &engine.ExitError{Step: step, Code: failure.Extensions.ExitCode}
	case answered && strings.Contains(failure.Message, "insecure"):
		return diag.WithFix(fmt.Errorf("%s: dagger: %w", step, err),
			"allow insecureRootCapabilities in engine.json, or use --engine dagger:unprivileged")
	}
	return fmt.Errorf("%s: dagger: %w", step, err)
}

func (e *Engine) answers(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	_, err := e.transport.post(ctx, "{version}")
	return err == nil
}
