package transfer

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/klauspost/compress/zstd"

	"gdrstack/pipeline/internal/base/archive"
	"gdrstack/pipeline/internal/base/disk"
	"gdrstack/pipeline/internal/cache"
)

// Export writes the selected entries to a directory, a bundle (*.tar) or a
// registry (oci://host/repo:tag), in place of an earlier export there.
func Export(ctx context.Context, store *cache.Store, selection cache.Selection, to string, network Network) (Summary, error) {
	target, err := parsePlace(to, network)
	if err != nil {
		return Summary{}, err
	}
	selection = selection.Sorted()
	moved, err := export(ctx, store, selection, target)
	if err != nil {
		return Summary{}, fmt.Errorf("cannot export the cache to %s: %w", to, err)
	}
	return Summary{len(selection.Blobs), len(selection.Trees), len(selection.Records), moved}, nil
}

func export(ctx context.Context, store *cache.Store, selection cache.Selection, target place) (int64, error) {
	work, err := store.TempDir()
	if err != nil {
		return 0, err
	}
	defer os.RemoveAll(work)

	listing := index{Format: format, Blobs: selection.Blobs, Trees: map[string]string{}}
	var objects []object
	for _, sum := range selection.Blobs {
		path, err := store.Blob(sum)
		if err := errors.Join(err, ctx.Err()); err != nil {
			return 0, err
		}
		info, err := os.Stat(path)
		if err != nil {
			return 0, err
		}
		objects = append(objects, object{sum, path, info.Size()})
	}
	for _, key := range selection.Trees {
		dir, found := store.Tree(key)
		if !found {
			return 0, fmt.Errorf("the tree %s is not in the cache", key)
		}
		packed, err := makeObject(work, func(w io.Writer) error { return packTree(w, dir) })
		if err := errors.Join(err, ctx.Err()); err != nil {
			return 0, err
		}
		listing.Trees[key], objects = packed.sum, append(objects, packed)
	}
	for _, id := range selection.Records {
		entry := record{RecordID: id}
		if found, err := store.Get(id.Kind, id.Key, &entry.Value); err != nil {
			return 0, err
		} else if !found {
			return 0, fmt.Errorf("the %s record %s is not in the cache", id.Kind, id.Key)
		}
		listing.Records = append(listing.Records, entry)
	}
	indexObject, err := makeObject(work, func(w io.Writer) error { return json.NewEncoder(w).Encode(listing) })
	if err != nil {
		return 0, err
	}
	slices.SortFunc(objects, func(a, b object) int { return strings.Compare(a.sum, b.sum) })
	objects = slices.CompactFunc(objects, func(a, b object) bool { return a.sum == b.sum })
	return target.write(ctx, indexObject, objects)
}

// packTree gives equal bytes for equal trees, which is how a place knows what it has already.
func packTree(w io.Writer, dir string) error {
	compressor, err := zstd.NewWriter(w, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1))
	if err != nil {
		return err
	}
	return errors.Join(archive.WriteTar(compressor, dir, time.Time{}), compressor.Close())
}

func makeObject(dir string, write func(io.Writer) error) (object, error) {
	file, err := os.CreateTemp(dir, "")
	if err != nil {
		return object{}, err
	}
	hash := sha256.New()
	err = write(io.MultiWriter(file, hash))
	size, seekErr := file.Seek(0, io.SeekCurrent)
	return object{hex.EncodeToString(hash.Sum(nil)), file.Name(), size}, errors.Join(err, seekErr, file.Close())
}

func (o object) copyTo(ctx context.Context, w io.Writer) error {
	file, err := os.Open(o.path)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.Copy(w, disk.CancelReader(ctx, file))
	return err
}
