package buildkit

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/moby/buildkit/client"
	"github.com/moby/buildkit/client/connhelper"
	"github.com/moby/buildkit/client/connhelper/dockercontainer"
	"github.com/moby/buildkit/client/connhelper/kubepod"
	"github.com/moby/buildkit/client/connhelper/podmancontainer"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/engine"
)

const (
	dialTimeout       = 30 * time.Second
	heartbeatInterval = 10 * time.Second
	heartbeatPatience = time.Minute
)

// TLS names PEM files. Without CA, the system's authorities are trusted.
type TLS struct {
	CA, Cert, Key string
}

// A Remote is a separate daemon that has not been dialled yet.
type Remote struct {
	name    string
	target  string
	local   bool
	options []client.ClientOpt
	// docker is set if the daemon is Docker's.
	docker *dockerDaemon
}

// ParseAddress describes the buildkitd at an address. Only tcp uses certificates.
func ParseAddress(address string, certificates TLS) (Remote, error) {
	remote := Remote{name: address, target: address}
	parsed, err := url.Parse(address)
	if err == nil {
		err = remote.configure(parsed, certificates)
	}
	if err != nil && !diag.IsInput(err) {
		err = diag.Usage("engine %s: %v", address, err).
			WithFix("write unix:///PATH, tcp://HOST:PORT, docker-container://NAME, podman-container://NAME or kube-pod://POD?namespace=NAME")
	}
	return remote, err
}

func (r *Remote) configure(address *url.URL, certificates TLS) error {
	switch address.Scheme {
	case "unix":
		r.local = true
		if address.Host != "" || !strings.HasPrefix(address.Path, "/") {
			return errors.New("the socket's path is not absolute")
		}
		return nil
	case "tcp":
		return r.configureTCP(address, certificates)
	case "docker-container":
		r.local = !address.Query().Has("context")
		return r.dialThrough(dockercontainer.Helper(address))
	case "podman-container":
		r.local = true
		return r.dialThrough(podmancontainer.Helper(address))
	case "kube-pod":
		return r.dialThrough(kubepod.Helper(address))
	}
	return errors.New("unknown kind of address")
}

func (r *Remote) dialThrough(program *connhelper.ConnectionHelper, err error) error {
	if err == nil {
		r.options = append(r.options, client.WithContextDialer(program.ContextDialer))
	}
	return err
}

func (r *Remote) configureTCP(address *url.URL, certificates TLS) error {
	host := address.Hostname()
	if host == "" || address.Port() == "" {
		return errors.New("it needs a host and a port")
	}
	r.local = host == "localhost" || net.ParseIP(host).IsLoopback()
	if r.local && certificates == (TLS{}) {
		return nil
	}
	// Whoever can answer at this address decides what the packages hold.
	if certificates.Cert == "" || certificates.Key == "" {
		return diag.Usage("engine %s needs mutual TLS", r.name).WithFix("pass --tls-ca, --tls-cert and --tls-key")
	}
	server := client.WithServerConfigSystem(host)
	if certificates.CA != "" {
		server = client.WithServerConfig(host, certificates.CA)
	}
	r.options = append(r.options, server, client.WithCredentials(certificates.Cert, certificates.Key))
	return nil
}

// Dial connects to the daemon and asks what it runs.
func (r Remote) Dial(ctx context.Context) (*Engine, error) {
	silenceLibraries()
	info := engine.Info{Name: r.name, Workers: 1, Local: r.local, IsolatesNetwork: true, Interactive: true}
	var allowed capabilities
	if r.docker != nil {
		if err := r.docker.describe(ctx, &info); err != nil {
			return nil, err
		}
		// A daemon may have no bridge, and Docker grants the host's network unless it is told not to.
		allowed = capabilities{hostNetwork: true, hostNetworkRefused: new(atomic.Bool)}
	}
	connection, err := client.New(ctx, r.target, r.options...)
	if err != nil {
		return nil, fmt.Errorf("engine %s: %w", r.name, err)
	}
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	workers, err := connection.ListWorkers(ctx)
	if err == nil && (len(workers) == 0 || len(workers[0].Platforms) == 0 || workers[0].Platforms[0].OS != "linux") {
		err = errors.New("it has no Linux worker")
	}
	if err != nil {
		_ = connection.Close()
		return nil, diag.WithFix(fmt.Errorf("cannot use engine %s: %w", r.name, err),
			"check that the daemon runs, and that this user and these certificates may reach it")
	}
	// The first platform is the machine's own; the rest may be emulated.
	info.Arches = []string{workers[0].Platforms[0].Architecture}
	pulse := &heartbeat{client: connection, interval: heartbeatInterval, timeout: heartbeatPatience}
	pruner := startLayerPruner(remoteLayers{pulse})
	return &Engine{
		client: connection, info: info, capabilities: allowed, heartbeat: pulse, finished: pruner.add,
		stop: sync.OnceValue(func() error {
			_ = pruner.close() // the run's results do not depend on it, and the daemon collects garbage too
			return connection.Close()
		}),
	}, nil
}

var errSilent = errors.New("it stopped answering")

// A heartbeat notices a daemon that vanishes without closing its connection.
type heartbeat struct {
	client   *client.Client
	interval time.Duration
	timeout  time.Duration
	// lost is true while the last call has had no answer.
	lost atomic.Bool
}

func (h *heartbeat) answers(ctx context.Context) bool {
	limited, cancel := context.WithTimeout(ctx, h.timeout)
	defer cancel()
	_, err := h.client.ListWorkers(limited)
	if ctx.Err() == nil {
		h.lost.Store(err != nil)
	}
	return err == nil
}

// during runs work, and ends it with errSilent if the daemon stops answering.
// A nil heartbeat only runs it.
func (h *heartbeat) during(ctx context.Context, work func(context.Context) error) error {
	if h == nil {
		return work(ctx)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() {
		for ctx.Err() == nil {
			select {
			case <-ctx.Done():
			case <-time.After(h.interval):
				if !h.answers(ctx) {
					cancel(errSilent)
				}
			}
		}
	}()
	err := work(ctx)
	if err != nil && errors.Is(context.Cause(ctx), errSilent) {
		return errSilent
	}
	return err
}
