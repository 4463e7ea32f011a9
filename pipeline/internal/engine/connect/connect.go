// Package connect chooses engines and opens them.
package connect

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/engine"
	"gdrstack/pipeline/internal/engine/buildkit"
	"gdrstack/pipeline/internal/engine/dagger"
	"gdrstack/pipeline/internal/engine/pool"
)

// Options say which engines to use.
type Options struct {
	// Addresses name the engines. With none, Open chooses one.
	Addresses []string
	// StateDir holds the embedded engine's cache.
	StateDir string
	// DaggerDir is where inputs are offered to Dagger, which knows them again by their paths.
	DaggerDir string
	// Notice is told of waits and of lost workers. It may be nil.
	Notice func(string)
	// TLSCA, TLSCert and TLSKey are PEM files for tcp:// addresses.
	TLSCA, TLSCert, TLSKey string
}

const (
	embeddedName  = "embedded"
	embeddedAlias = "buildkit"
	daggerName    = "dagger"
	dockerName    = "docker"
)

// Check refuses bad addresses and TLS flags without opening anything, so that a
// mistake shows even in a run that needs no engine.
func Check(options Options) error {
	_, err := thisMachine().parse(options)
	return err
}

// UsesEmbedded reports whether Open would start the embedded engine.
func UsesEmbedded(options Options) bool {
	if len(options.Addresses) == 0 {
		return os.Getenv(dagger.PortVariable) == ""
	}
	return slices.Contains(options.Addresses, embeddedName) || slices.Contains(options.Addresses, embeddedAlias)
}

// Open returns the engines that the options name, as one. It goes on without
// those that it cannot reach, saying so, as long as one is left.
func Open(ctx context.Context, options Options) (engine.Engine, error) {
	return thisMachine().open(ctx, options)
}

// Starter returns a function that calls Open, for an engine.Lazy.
func Starter(options Options) func(context.Context) (engine.Engine, error) {
	return func(ctx context.Context) (engine.Engine, error) { return Open(ctx, options) }
}

type opener func(context.Context) (engine.Engine, error)

func (m machine) open(ctx context.Context, options Options) (engine.Engine, error) {
	if len(options.Addresses) == 0 {
		address, err := m.defaultAddress()
		if err != nil {
			return nil, err
		}
		options.Addresses = []string{address}
	}
	openers, err := m.parse(options)
	if err != nil {
		return nil, err
	}
	if len(openers) == 1 {
		return openers[0](ctx)
	}

	engines, errs := make([]engine.Engine, len(openers)), make([]error, len(openers))
	var group sync.WaitGroup
	for i, open := range openers {
		group.Go(func() { engines[i], errs[i] = open(ctx) })
	}
	group.Wait()
	engines = slices.DeleteFunc(engines, func(e engine.Engine) bool { return e == nil })
	all := pool.New(engines, options.Notice)
	if err := errors.Join(append(errs, ctx.Err())...); len(engines) == 0 || ctx.Err() != nil || diag.IsInput(err) {
		return nil, errors.Join(err, all.Close())
	}
	for _, err := range errs {
		if err != nil && options.Notice != nil {
			options.Notice(fmt.Sprintf("going on with the other engines: %v", err))
		}
	}
	return all, nil
}

func (m machine) parse(options Options) ([]opener, error) {
	if err := checkTLS(options); err != nil {
		return nil, err
	}
	var openers []opener
	var seen []string
	for _, address := range options.Addresses {
		if address == embeddedAlias {
			address = embeddedName
		}
		// The embedded engine, opened twice, would wait for itself.
		if slices.Contains(seen, address) {
			continue
		}
		seen = append(seen, address)
		open, err := m.opener(address, options)
		if err != nil {
			return nil, err
		}
		openers = append(openers, open)
	}
	return openers, nil
}

func checkTLS(options Options) error {
	for _, path := range []string{options.TLSCA, options.TLSCert, options.TLSKey} {
		if path == "" {
			continue
		}
		if !slices.ContainsFunc(options.Addresses, func(address string) bool { return strings.HasPrefix(address, "tcp://") }) {
			return diag.Usage("--tls-ca, --tls-cert and --tls-key are for tcp:// engines").WithFix("add --engine tcp://HOST:PORT, or drop them")
		}
		if _, err := os.Stat(path); err != nil {
			return diag.Usage("%v", err).WithFix("give --tls-ca, --tls-cert and --tls-key PEM files")
		}
	}
	return nil
}

func (m machine) opener(address string, options Options) (opener, error) {
	switch address {
	case embeddedName:
		return needing(m.embedded(), func(ctx context.Context) (*buildkit.Engine, error) {
			return buildkit.Embed(ctx, options.StateDir, options.Notice)
		}), nil
	case daggerName, daggerName + ":unprivileged":
		session, err := dagger.SessionFrom(m.getenv)
		return needing(m.dagger(), func(ctx context.Context) (*dagger.Engine, error) {
			local := m.getenv("_EXPERIMENTAL_DAGGER_RUNNER_HOST") == "" && m.getenv("DAGGER_CLOUD_ENGINE") == ""
			return dagger.Open(ctx, dagger.Options{Session: session, Unprivileged: address != daggerName, Local: local, StageDir: options.DaggerDir})
		}), err
	case dockerName:
		return needing(m.docker(), buildkit.Docker(m.getenv("DOCKER_HOST"), options.Notice).Dial), nil
	case "podman":
		return nil, diag.Usage("unknown engine %q: Podman has no BuildKit", address).WithFix("%s", buildkit.PodmanFix)
	}
	if !strings.Contains(address, "://") {
		return nil, diag.Usage("unknown engine %q", address).
			WithFix("use embedded, dagger, docker, or a buildkitd's address such as tcp://HOST:PORT or unix:///PATH")
	}
	remote, err := buildkit.ParseAddress(address, buildkit.TLS{CA: options.TLSCA, Cert: options.TLSCert, Key: options.TLSKey})
	return needing(Status{Usable: true}, remote.Dial), err
}

// needing returns an opener that first checks that this machine can use the engine.
func needing[E engine.Engine](status Status, open func(context.Context) (E, error)) opener {
	return func(ctx context.Context) (engine.Engine, error) {
		if !status.Usable {
			return nil, diag.Usage("engine %s %s", status.Name, status.Detail).WithFix("%s", status.Fix)
		}
		opened, err := open(ctx)
		if err != nil {
			return nil, err
		}
		return opened, nil
	}
}
