package dagger

import (
	"context"
	"crypto/rand"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"gdrstack/pipeline/internal/engine"
)

var (
	//go:embed supervise.sh
	superviseScript string
	//go:embed isolate.sh
	isolateScript string
)

const (
	logDir = "/.gdrstack-logs"
	// takeLogScript prints and removes the log at $1. From the directory $2 it
	// also removes old ones, which interrupted commands have left.
	takeLogScript = `cat "$1" && rm -f "$1" && { find "$2" -type f -mtime +2 -delete || true; }`
)

// A role is what a command is to its step. It names the command's span, and supervise.sh reads it.
type role string

const (
	setupRole role = "setup"
	runRole   role = "run"
)

type execResult struct {
	Stdout string
	Rootfs struct{ ID id }
}

func emptyContainer(arch string) chain { return from("container", arg("platform", "linux/"+arch)) }

// uncached makes a container's next command new to the cache.
func uncached(container chain) chain {
	return container.then("withEnvVariable", arg("name", "GDRSTACK_RUN"), arg("value", rand.Text()))
}

// run starts each command from the bare file system that the last one left, so
// that no mount or secret carries over.
func (e *Engine) run(ctx context.Context, step engine.Step, outDir string, log io.Writer) error {
	root, err := e.uploads.root(ctx, step)
	if err != nil {
		return err
	}
	on := func(root id) chain {
		return emptyContainer(step.Arch).then("withRootfs", arg("directory", root)).
			then("withMountedCache", arg("path", logDir), arg("cache", e.logVolume))
	}
	for _, command := range step.Setup {
		result, err := e.exec(ctx, on(root), setupRole, command, "rootfs{id}", log)
		if err != nil {
			return err
		}
		root = result.Rootfs.ID
	}

	container, export := uncached(on(root)), ""
	if step.Output != "" {
		if outDir, err = filepath.Abs(outDir); err != nil {
			return err
		}
		container = container.then("withMountedDirectory", arg("path", step.Output), arg("source", e.emptyDir))
		export = from("directory", arg("path", step.Output)).selecting(field{"export", []argument{arg("path", outDir)}}.String())
	}
	if step.Console != nil {
		log = step.Console.Stdout
	}
	_, err = e.exec(ctx, container, runRole, step.Run, export, log)
	return err
}

// exec runs a command and selects more fields of its result. A failure is left
// to be an error, since Dagger would cache one that was expected.
func (e *Engine) exec(ctx context.Context, base chain, role role, command engine.Command, fields string, log io.Writer) (_ execResult, err error) {
	ctx, end := e.tracer.start(ctx, string(role))
	defer func() { end(err) }()
	if !utf8.ValidString(strings.Join(slices.Concat(command.Args, command.Env), " ")) {
		return execResult{}, errors.New("a command holds bytes that are not UTF-8, which the API cannot carry")
	}
	container, err := e.withMounts(ctx, base, command)
	if err != nil {
		return execResult{}, err
	}
	for _, secret := range command.Secrets {
		handle, release, err := e.secrets.add(ctx, secret)
		defer release()
		if err != nil {
			return execResult{}, err
		}
		mount := []argument{arg("path", secret.Target), arg("source", handle), arg("mode", 0o444)}
		// A saved log is read on base, and Dagger scrubs only the secrets that the reader has.
		container, base = container.then("withMountedSecret", mount...), base.then("withMountedSecret", mount...)
	}

	follower, stop := e.logs.follow(ctx, log)
	defer stop()
	result, err := query[execResult](ctx, e.transport, e.withExec(container, role, command), "stdout "+fields)
	if failure, ok := errors.AsType[*queryError](err); ok && failure.isExit() {
		return result, errors.Join(err, follower.complete(e.failedLog(ctx, base, failure)))
	}
	if err != nil {
		return result, err
	}
	return result, follower.complete(result.Stdout)
}

func (e *Engine) withMounts(ctx context.Context, container chain, command engine.Command) (chain, error) {
	// Outer mounts go first, so that none covers another.
	mounts := slices.SortedFunc(slices.Values(command.Mounts), func(a, b engine.Mount) int { return strings.Compare(a.Target, b.Target) })
	for _, mount := range mounts {
		source, err := mount.Inspect()
		if err != nil {
			return nil, fmt.Errorf("mount at %s: %w", mount.Target, err)
		}
		handle, err := e.uploads.source(ctx, source)
		if err != nil {
			return nil, fmt.Errorf("mount at %s: %w", mount.Target, err)
		}
		if source.IsDir {
			container = container.then("withMountedDirectory", arg("path", mount.Target), arg("source", handle), arg("readOnly", true))
		} else {
			container = container.then("withMountedFile", arg("path", mount.Target), arg("source", handle))
		}
	}
	for _, cache := range command.Caches {
		volume, err := idOf(ctx, e.transport, from("cacheVolume", arg("key", "gdrstack/"+cache.Key)))
		if err != nil {
			return nil, err
		}
		container = container.then("withMountedCache", arg("path", cache.Target), arg("cache", volume))
	}
	return container.then("withMountedTemp", arg("path", "/dev/shm")), nil
}

func (e *Engine) withExec(container chain, role role, command engine.Command) chain {
	args := []string{"/bin/sh", "-c", superviseScript, "gdrstack", logDir, string(role)}
	isolate := !command.Network && e.info.IsolatesNetwork
	if isolate {
		container = container.then("withMountedFile", arg("path", "/etc/hosts"), arg("source", e.hostsFile))
		args = append(args, "unshare", "--net", "--uts", "--pid", "--fork", "--mount-proc",
			"/bin/sh", "-c", isolateScript, "gdrstack", engine.Hostname)
	}
	args = append(args, "env")
	if !command.Network {
		// Dagger adds tracing and proxy variables, which only a download may need.
		args = append(args, "-i")
	}
	args = slices.Concat(args, []string{"HOME=/root"}, command.Env, command.Args)
	return container.then("withWorkdir", arg("path", command.Dir)).
		then("withExec", arg("args", args), arg("insecureRootCapabilities", isolate))
}

// failedLog takes the copy that supervise.sh kept, or makes do with the end of the log.
func (e *Engine) failedLog(ctx context.Context, base chain, failure *queryError) string {
	said := failure.Extensions
	if name := said.Stderr[strings.LastIndex(said.Stderr, "\n")+1:]; strings.HasPrefix(name, logDir+"/") {
		// Steps that share a setup command share its failure, and the copy can be taken only once.
		whole, err := e.savedLogs.Do(name, func() (_ string, err error) {
			// Below the command's span, this output would be streamed as the command's own.
			ctx, end := e.tracer.start(e.tracer.underCaller(ctx), "read a failed command's log")
			defer func() { end(err) }()
			reader := uncached(base).then("withExec", arg("args", []string{"/bin/sh", "-c", takeLogScript, "gdrstack", name, logDir}))
			result, err := query[execResult](ctx, e.transport, reader, "stdout")
			return result.Stdout, err
		})
		if err == nil {
			return whole
		}
	}
	return said.Stdout + "\n" + said.Stderr + "\n"
}
