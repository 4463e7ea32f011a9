package buildkit

import (
	"context"
	"errors"
	"path/filepath"

	"github.com/containerd/containerd/v2/core/snapshots"
	"github.com/containerd/containerd/v2/plugins/snapshots/native"
	"github.com/containerd/containerd/v2/plugins/snapshots/overlay"
	"github.com/containerd/containerd/v2/plugins/snapshots/overlay/overlayutils"
	"github.com/moby/buildkit/cache"
	"github.com/moby/buildkit/cache/contenthash"
	"github.com/moby/buildkit/cmd/buildkitd/config"
	"github.com/moby/buildkit/control"
	"github.com/moby/buildkit/executor/oci"
	"github.com/moby/buildkit/session"
	"github.com/moby/buildkit/solver"
	"github.com/moby/buildkit/solver/bboltcachestorage"
	"github.com/moby/buildkit/util/db/boltutil"
	"github.com/moby/buildkit/util/disk"
	"github.com/moby/buildkit/util/entitlements"
	"github.com/moby/buildkit/util/network/netproviders"
	"github.com/moby/buildkit/worker"
	"github.com/moby/buildkit/worker/base"
	"github.com/moby/buildkit/worker/runc"
	bolt "go.etcd.io/bbolt"

	"gdrstack/pipeline/internal/base/userns"
)

// A daemon is the inside of buildkitd: one runc worker and its controller.
type daemon struct {
	controller  *control.Controller
	worker      *base.Worker
	cache       solver.CacheManager
	snapshotter snapshots.Snapshotter
	pruner      *layerPruner
	logs        directLogs
	emulation   *emulation
}

func newDaemon(ctx context.Context, dir, runcPath string) (*daemon, error) {
	ctx = context.WithoutCancel(ctx)
	d := &daemon{}
	factory := d.snapshotterFor(dir)
	options, err := runc.NewWorkerOpt(dir, factory, userns.Inside(), oci.ProcessSandbox, nil, nil,
		netproviders.Opt{Mode: "host"}, nil, runcPath, "", false, nil, "", "", nil)
	if err != nil {
		return nil, err
	}
	space, err := disk.GetDiskStat(dir)
	if err != nil {
		return nil, err
	}
	if d.emulation, err = newEmulation(options.Executor, options.Root, runcPath); err != nil {
		return nil, err
	}
	d.logs.Executor, options.Executor = fileBinder{d.emulation}, &d.logs
	if userns.Inside() {
		options.Executor = withSys{options.Executor}
	}
	options.GCPolicy = gcPolicy(space.Total)
	if d.worker, err = base.NewWorker(ctx, options); err != nil {
		return nil, err
	}
	workers := &worker.Controller{}
	if err := workers.Add(d.worker); err != nil {
		return nil, err
	}
	sessions, err := session.NewManager()
	if err != nil {
		return nil, err
	}
	keys, err := bboltcachestorage.NewStore(filepath.Join(options.Root, "cache.db"))
	if err != nil {
		return nil, err
	}
	history, err := boltutil.SafeOpen(filepath.Join(options.Root, "history.db"), 0o600, &bolt.Options{})
	if err != nil {
		return nil, errors.Join(err, keys.Close())
	}
	d.cache = solver.NewCacheManager(ctx, "local", keys, worker.NewCacheResultStorage(workers))
	d.controller, err = control.NewController(control.Opt{
		SessionManager:   sessions,
		WorkerController: workers,
		CacheManager:     d.cache,
		CacheStore:       keys,
		Entitlements:     []string{entitlements.EntitlementNetworkHost.String(), entitlements.EntitlementSecurityInsecure.String()},
		HistoryDB:        history,
		HistoryConfig:    &config.HistoryConfig{MaxEntries: new(int64)},
		LeaseManager:     d.worker.LeaseManager(),
		ContentStore:     d.worker.ContentStore(),
		GarbageCollect:   d.worker.GarbageCollect,
	})
	if err != nil {
		return nil, err
	}
	d.pruner = startLayerPruner(workerLayers{d.worker})
	return d, nil
}

// snapshotterFor prefers overlayfs to copying, and keeps what it makes so as to close it.
func (d *daemon) snapshotterFor(dir string) runc.SnapshotterFactory {
	name, open := "native", native.NewSnapshotter
	if overlayutils.Supported(dir) == nil {
		name = "overlayfs"
		open = func(root string) (snapshots.Snapshotter, error) {
			return overlay.NewSnapshotter(root, overlay.AsynchronousRemove)
		}
	}
	return runc.SnapshotterFactory{Name: name, New: func(root string) (_ snapshots.Snapshotter, err error) {
		d.snapshotter, err = open(root)
		return d.snapshotter, err
	}}
}

// close collects garbage first: BuildKit's own collector waits a minute, which
// is longer than many runs last.
func (d *daemon) close() error {
	ctx := context.Background()
	return errors.Join(
		d.pruner.close(),
		pruneCopies(ctx, d.worker),
		d.worker.Prune(ctx, nil, d.worker.GCPolicy()...),
		d.cache.ReleaseUnreferenced(ctx),
		d.forgetChecksums(),
		d.controller.Close(),
		d.snapshotter.Close(),
		d.emulation.close(),
	)
}

// forgetChecksums empties a table that BuildKit keeps for the whole process. Its
// entries point at this daemon's database, and would fail the next one here.
func (d *daemon) forgetChecksums() error {
	records, err := d.worker.MetadataStore.All()
	for _, record := range records {
		contenthash.ClearCacheContext(recordID{id: record.ID()})
	}
	return err
}

// recordID is as much of a record as ClearCacheContext reads.
type recordID struct {
	cache.RefMetadata
	id string
}

func (r recordID) ID() string { return r.id }
