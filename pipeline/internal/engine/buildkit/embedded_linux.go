package buildkit

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"
	"syscall"
	"time"

	"github.com/containerd/containerd/v2/defaults"
	"github.com/moby/buildkit/client"
	"github.com/moby/buildkit/util/grpcerrors"
	"google.golang.org/grpc"
	"google.golang.org/grpc/test/bufconn"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/base/disk"
	"gdrstack/pipeline/internal/base/userns"
	"gdrstack/pipeline/internal/engine"
	"gdrstack/pipeline/internal/engine/emulate"
)

// stateLayout names the state directory after its format, so that another format gets another directory.
const stateLayout = "buildkit-v1"

// Embed starts BuildKit in this process, with its cache under stateDir. While
// another process uses that directory it waits, and says so through notice.
func Embed(ctx context.Context, stateDir string, notice func(string)) (*Engine, error) {
	if os.Geteuid() != 0 {
		return nil, diag.Usage("the embedded engine needs root, or a user namespace, which only the gdrstack command enters by itself").
			WithFix("start this program with unshare --map-auto --map-root-user --mount, or with podman unshare")
	}
	silenceLibraries()
	var undo teardown
	daemon, connection, err := embed(ctx, stateDir, notice, &undo)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("starting the embedded engine in %s: %w", stateDir, err), undo.run())
	}
	return &Engine{
		client:       connection,
		info:         engine.Info{Name: "embedded", Arches: []string{runtime.GOARCH}, Emulated: emulate.Arches(), Workers: 1, Local: true, IsolatesNetwork: true, Interactive: true},
		capabilities: capabilities{hostNetwork: true, devices: !userns.Inside()},
		finished:     daemon.pruner.add,
		attachLog:    daemon.logs.attach,
		emulate:      daemon.emulation.preparer(notice),
		stop:         sync.OnceValue(undo.run),
	}, nil
}

func embed(ctx context.Context, stateDir string, notice func(string), undo *teardown) (*daemon, *client.Client, error) {
	runc, err := FindRunc(exec.LookPath, os.Getenv("PATH"))
	if err != nil {
		return nil, nil, err
	}
	if err := adjustProcess(); err != nil {
		return nil, nil, err
	}
	dir, err := makeStateDir(stateDir)
	if err != nil {
		return nil, nil, err
	}
	lock, err := lockState(ctx, dir, notice)
	if err != nil {
		return nil, nil, err
	}
	undo.add(lock.Close)
	if userns.Inside() {
		if runc, err = prepareRootless(dir, runc); err != nil {
			return nil, nil, err
		}
	}

	left := leftovers{runc: runc, dir: dir}
	if err := left.remove(); err != nil {
		return nil, nil, err
	}
	if err := rebuildIfDamaged(dir, notice); err != nil {
		return nil, nil, err
	}
	release, err := left.guard(lock)
	if err != nil {
		return nil, nil, err
	}
	undo.add(release)
	undo.add(left.remove)

	daemon, err := newDaemon(ctx, dir, runc)
	if err != nil {
		return nil, nil, err
	}
	undo.add(daemon.close)
	connection, err := serve(ctx, daemon, undo)
	return daemon, connection, err
}

// serve connects a client to the daemon in memory, so there is no socket to
// guard and no limit on the length of the state directory's path.
func serve(ctx context.Context, daemon *daemon, undo *teardown) (*client.Client, error) {
	server := grpc.NewServer(
		grpc.UnaryInterceptor(grpcerrors.UnaryServerInterceptor),
		grpc.StreamInterceptor(grpcerrors.StreamServerInterceptor),
		grpc.MaxRecvMsgSize(defaults.DefaultMaxRecvMsgSize),
		grpc.MaxSendMsgSize(defaults.DefaultMaxSendMsgSize),
	)
	daemon.controller.Register(server)
	listener := bufconn.Listen(1 << 20)
	go server.Serve(listener) //nolint:errcheck // It returns only when stopped.
	undo.add(func() error { server.Stop(); return nil })

	connection, err := client.New(ctx, "passthrough:///embedded", client.WithContextDialer(
		func(ctx context.Context, _ string) (net.Conn, error) { return listener.DialContext(ctx) }))
	if err != nil {
		return nil, err
	}
	undo.add(connection.Close)
	return connection, nil
}

// adjustProcess sets the umask and the variables that BuildKit has no option for.
func adjustProcess() error {
	// A stricter umask would make a container's / and /etc/hosts unreadable to its users.
	syscall.Umask(syscall.Umask(0o022) & 0o022)
	return errors.Join(
		os.Setenv("BUILDKIT_STEP_LOG_MAX_SIZE", "-1"),
		os.Setenv("BUILDKIT_STEP_LOG_MAX_SPEED", "-1"),
	)
}

// makeStateDir returns the real path, which is how the kernel lists mounts.
func makeStateDir(stateDir string) (string, error) {
	if stateDir == "" {
		return "", errors.New("no state directory was given")
	}
	dir, err := filepath.Abs(filepath.Join(stateDir, stateLayout))
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(filepath.Dir(dir), 0o755); err != nil {
		return "", err
	}
	// Private, as layers hold set-uid programs.
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(dir)
}

// A teardown is a list of clean-up actions, which run in reverse order.
type teardown []func() error

func (t *teardown) add(action func() error) { *t = append(*t, action) }

func (t *teardown) run() error {
	var errs []error
	for i := len(*t) - 1; i >= 0; i-- {
		errs = append(errs, (*t)[i]())
	}
	return errors.Join(errs...)
}

// quietWait is how long a wait lasts before the user is told of it.
const quietWait = 500 * time.Millisecond

// lockState takes the state directory for this process, waiting its turn.
func lockState(ctx context.Context, dir string, notice func(string)) (*os.File, error) {
	file, err := os.OpenFile(filepath.Join(dir, "lock"), os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	err = disk.Lock(ctx, file, syscall.LOCK_EX, quietWait, func() {
		if notice != nil {
			notice(fmt.Sprintf("waiting for another gdrstack to finish with the engine in %s", filepath.Dir(dir)))
		}
	})
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}
