package buildkit

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/moby/buildkit/client"
	"github.com/moby/buildkit/client/llb"
	"github.com/moby/buildkit/session"
	"github.com/moby/buildkit/session/secrets/secretsprovider"
	"github.com/moby/buildkit/util/entitlements"
	oci "github.com/opencontainers/image-spec/specs-go/v1"
	"github.com/tonistiigi/fsutil"

	"gdrstack/pipeline/internal/engine"
)

// capabilities say what a daemon lets a command do.
type capabilities struct {
	// hostNetwork asks for the host's own network, which a separate daemon
	// grants only if so configured; else a command gets the daemon's default.
	hostNetwork bool
	// hostNetworkRefused, if not nil, is set once the daemon has refused that, and ends the asking.
	hostNetworkRefused *atomic.Bool
	// devices is true if the daemon is known to be able to make device nodes.
	devices    bool
	privileged func(engine.Command) bool
}

// noteRefusal reports whether err is the daemon refusing the host's network, so that the step may try without.
func (c capabilities) noteRefusal(err error) bool {
	refusal := "granting entitlement " + entitlements.EntitlementNetworkHost.String() + " is not allowed"
	if c.hostNetworkRefused == nil || err == nil || !strings.Contains(err.Error(), refusal) {
		return false
	}
	c.hostNetworkRefused.Store(true)
	return true
}

// A translation gathers what the client must serve while a step's graph is built.
type translation struct {
	capabilities
	root    rootSource
	options client.SolveOpt
	secrets map[string][]byte
}

// A request runs a step on a daemon, and closes statuses when it ends.
type request func(ctx context.Context, daemon *client.Client, statuses chan *client.SolveStatus) error

func (c capabilities) newTranslation(step engine.Step) (t *translation, err error) {
	t = &translation{capabilities: c, root: wholeRoot(step.Root), secrets: map[string][]byte{}}
	if !c.devices {
		if t.root, err = rootWithoutDevices(step.Root); err != nil {
			return nil, err
		}
	}
	t.options = client.SolveOpt{
		LocalMounts: map[string]fsutil.FS{},
		Session:     []session.Attachable{secretsprovider.FromMap(t.secrets), t.root},
		Internal:    true,
	}
	return t, nil
}

// translate turns a prepared step into BuildKit's graph.
func (c capabilities) translate(ctx context.Context, step engine.Step, outDir string) (request, error) {
	t, err := c.newTranslation(step)
	if err != nil {
		return nil, err
	}
	result, err := t.graph(step)
	if err != nil {
		return nil, err
	}
	definition, err := marshal(ctx, result, step.Arch)
	return func(ctx context.Context, daemon *client.Client, statuses chan *client.SolveStatus) error {
		solve := func(exports ...client.ExportEntry) error {
			t.options.Exports = exports
			_, err := daemon.Solve(ctx, definition, t.options, statuses)
			return err
		}
		if step.Output == "" {
			return solve()
		}
		return receiveOutput(outDir, solve)
	}, err
}

func marshal(ctx context.Context, state llb.State, arch string) (*llb.Definition, error) {
	return state.Marshal(ctx, llb.Platform(oci.Platform{OS: "linux", Architecture: arch}))
}

func (t *translation) allow(entitlement entitlements.Entitlement) {
	if !slices.Contains(t.options.AllowedEntitlements, entitlement.String()) {
		t.options.AllowedEntitlements = append(t.options.AllowedEntitlements, entitlement.String())
	}
}

// setUp returns the file system on which the step's main command starts.
func (t *translation) setUp(step engine.Step) (llb.State, error) {
	state := t.root.state()
	for i, command := range step.Setup {
		options, err := t.runOptions(command, i)
		if err != nil {
			return state, err
		}
		state = state.Run(options...).Root()
	}
	return state, nil
}

func (t *translation) graph(step engine.Step) (llb.State, error) {
	state, err := t.setUp(step)
	if err != nil {
		return state, err
	}
	options, err := t.runOptions(step.Run, len(step.Setup))
	if err != nil {
		return state, err
	}
	// BuildKit merges equal commands that run at once, even uncached ones. An optional
	// secret with a random id makes this one unique, and mounts nothing as it does not exist.
	unique := llb.AddSecret("/dev/.gdrstack", llb.SecretID(rand.Text()), llb.SecretOptional)
	run := state.Run(append(options, unique)...)
	if step.Output == "" {
		return run.Root(), nil
	}
	return run.AddMount(step.Output, llb.Scratch()), nil
}

func (t *translation) runOptions(command engine.Command, index int) ([]llb.RunOption, error) {
	options := []llb.RunOption{
		llb.Args(command.Args),
		llb.Dir(command.Dir),
		llb.Hostname(engine.Hostname),
		// The default /dev/shm holds 64 MiB, too little for MPI's transports.
		llb.AddMount("/dev/shm", llb.Scratch(), llb.Tmpfs()),
	}
	switch {
	case !command.Network:
		options = append(options, llb.Network(llb.NetModeNone))
	case t.hostNetwork && (t.hostNetworkRefused == nil || !t.hostNetworkRefused.Load()):
		t.allow(entitlements.EntitlementNetworkHost)
		options = append(options, llb.Network(llb.NetModeHost))
	}
	if t.privileged != nil && t.privileged(command) {
		t.allow(entitlements.EntitlementSecurityInsecure)
		options = append(options, llb.Security(llb.SecurityModeInsecure))
	}
	for _, pair := range command.Env {
		name, value, _ := strings.Cut(pair, "=")
		options = append(options, llb.AddEnv(name, value))
	}
	for _, mount := range command.Mounts {
		files, selector, err := t.local(mount)
		if err != nil {
			return nil, err
		}
		options = append(options, llb.AddMount(mount.Target, files, llb.SourcePath(selector), llb.Readonly))
	}
	for _, cache := range command.Caches {
		options = append(options, llb.AddMount(cache.Target, llb.Scratch(),
			llb.AsPersistentCacheDir(cacheID(cache), llb.CacheMountShared)))
	}
	for _, secret := range command.Secrets {
		id := fmt.Sprintf("%d:%s", index, secret.Target)
		t.secrets[id] = secret.Data
		// Readable by all, as apt downloads under a user of its own.
		options = append(options, llb.AddSecret(secret.Target, llb.SecretID(id), llb.SecretFileOpt(0, 0, 0o444)))
	}
	return options, nil
}

// local offers a mount's files to the daemon. The mount shows the path selector of them.
func (t *translation) local(mount engine.Mount) (files llb.State, selector string, err error) {
	source, err := openSource(mount)
	if err != nil {
		return files, "", fmt.Errorf("mount at %s: %w", mount.Target, err)
	}
	t.options.LocalMounts[source.name] = source.files
	return llb.Local(source.name), source.selector, nil
}

func cacheID(cache engine.Cache) string { return "gdrstack/" + cache.Key }
