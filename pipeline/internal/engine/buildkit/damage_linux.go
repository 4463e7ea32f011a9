package buildkit

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"strconv"
	"syscall"
	"time"

	"github.com/containerd/containerd/v2/core/mount"
	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

// rebuildIfDamaged empties a state directory that BuildKit would crash on, or
// be misled by. It holds only a cache, which later steps fill again.
func rebuildIfDamaged(dir string, notice func(string)) error {
	workers, err := fs.Glob(os.DirFS(dir), "runc-*")
	if err != nil {
		return err
	}
	for _, worker := range workers {
		worker = filepath.Join(dir, worker)
		damage := checkWorker(worker)
		if damage == nil {
			continue
		}
		if notice != nil {
			notice(fmt.Sprintf("warning: the engine's state is damaged (%v), so it starts afresh; no result is lost", damage))
		}
		if err := mount.UnmountRecursive(worker, syscall.MNT_DETACH); err != nil {
			return err
		}
		// The rename keeps a kill from leaving half a state that looks whole.
		if err := os.RemoveAll(filepath.Join(dir, damagedDir)); err != nil {
			return err
		}
		if err := os.Rename(worker, filepath.Join(dir, damagedDir)); err != nil {
			return err
		}
	}
	return os.RemoveAll(filepath.Join(dir, damagedDir))
}

const (
	damagedDir  = "damaged"
	layersDir   = "snapshots/snapshots"
	layersIndex = "snapshots/metadata.db"
)

func checkWorker(dir string) error {
	layers, _ := os.ReadDir(filepath.Join(dir, layersDir))
	for _, name := range []string{"metadata_v2.db", "containerdmeta.db", layersIndex, "cache.db", "history.db"} {
		file := filepath.Join(dir, name)
		info, err := os.Stat(file)
		if err != nil || info.Size() == 0 {
			// Layers mean nothing without the databases that describe them. BuildKit can do without the other two.
			if len(layers) > 0 && name != "cache.db" && name != "history.db" {
				return fmt.Errorf("%s is missing or empty", name)
			}
			continue
		}
		err = readDatabase(file, func(tx *bolt.Tx) error {
			if tx.Size() > info.Size() {
				return errors.New("it is cut short")
			}
			err := tx.ForEach(func(_ []byte, bucket *bolt.Bucket) error { return readBucket(bucket) })
			if err == nil && name == layersIndex {
				err = checkLayers(tx, filepath.Join(dir, layersDir))
			}
			return err
		})
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

// readDatabase turns the panics and memory faults that a damaged file causes into errors.
func readDatabase(file string, read func(*bolt.Tx) error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = errors.New("it cannot be read")
		}
	}()
	// The list of free pages comes second: to load it, bbolt may walk the pages where no panic can be caught.
	for _, freePages := range []bool{false, true} {
		db, err := bolt.Open(file, 0o600, &bolt.Options{ReadOnly: true, PreLoadFreelist: freePages, Timeout: time.Second})
		if errors.Is(err, bolterrors.ErrTimeout) {
			return nil // an engine of this process has yet to let go of it
		} else if err != nil {
			return err
		}
		if !freePages {
			err = db.View(read)
		}
		if err := errors.Join(err, db.Close()); err != nil {
			return err
		}
	}
	return nil
}

func readBucket(bucket *bolt.Bucket) error {
	return bucket.ForEach(func(key, value []byte) error {
		if value == nil {
			if inner := bucket.Bucket(key); inner != nil {
				return readBucket(inner)
			}
		}
		return nil
	})
}

// checkLayers looks for the directory of each layer in containerd's index.
func checkLayers(tx *bolt.Tx, dir string) error {
	top := tx.Bucket([]byte("v1"))
	if top == nil || top.Bucket([]byte("snapshots")) == nil {
		return nil
	}
	layers := top.Bucket([]byte("snapshots"))
	return layers.ForEachBucket(func(key []byte) error {
		id, _ := binary.Uvarint(layers.Bucket(key).Get([]byte("id")))
		if _, err := os.Stat(filepath.Join(dir, strconv.FormatUint(id, 10))); errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("layer %d is gone", id)
		}
		return nil
	})
}
