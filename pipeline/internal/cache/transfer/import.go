package transfer

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"gdrstack/pipeline/internal/base/archive"
	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/base/disk"
	"gdrstack/pipeline/internal/cache"
)

// parallel is the number of objects that are copied at once.
const parallel = 4

// Import adds an export to the cache, checking each object before it is used.
// If the cache already has a tree, it keeps that tree and the records with the
// same key, which describe it. Other records are replaced. A directory or a tag
// that does not exist yet gives a notice and no error.
func Import(ctx context.Context, store *cache.Store, from string, network Network) (Summary, error) {
	origin, err := parsePlace(from, network)
	if err != nil {
		return Summary{}, err
	}
	summary, err := importFrom(ctx, store.Dir(), origin)
	switch {
	case errors.Is(err, errAbsent):
		network.Noticef("%s holds no cache yet, so nothing was imported", from)
	case errors.Is(err, ErrDamaged):
		return Summary{}, diag.WithFix(fmt.Errorf("cannot import %s: %w", from, err), "copy or export it again")
	case err != nil:
		return Summary{}, fmt.Errorf("cannot import %s: %w", from, err)
	}
	return summary, nil
}

type importer struct {
	store *cache.Store
	from  source
	moved atomic.Int64
}

func importFrom(ctx context.Context, cacheDir string, origin place) (Summary, error) {
	indexSum, from, err := origin.read(ctx)
	if err != nil {
		return Summary{}, err
	}
	defer from.Close()
	listing, err := readIndex(ctx, from, indexSum)
	if err != nil {
		return Summary{}, err
	}
	// With a Store of its own, what is imported does not count as used by this build.
	// So a cache that CI passes from run to run drops the entries that no build needs.
	store, err := cache.OpenContext(ctx, cacheDir)
	if err != nil {
		return Summary{}, err
	}
	defer store.Close()

	in := &importer{store: store, from: from}
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(parallel)
	for _, sum := range listing.Blobs {
		group.Go(func() error { return in.blob(groupCtx, sum) })
	}
	kept := map[string]bool{}
	for key, sum := range listing.Trees {
		_, kept[key] = store.Tree(key)
		group.Go(func() error { return in.tree(groupCtx, key, sum) })
	}
	if err := group.Wait(); err != nil {
		return Summary{}, err
	}
	// Records come last, since they name the rest.
	for _, entry := range listing.Records {
		if found, _ := store.Get(entry.Kind, entry.Key, new(json.RawMessage)); found && kept[entry.Key] {
			continue
		}
		if err := store.Put(entry.Kind, entry.Key, entry.Value); err != nil {
			return Summary{}, err
		}
	}
	return Summary{len(listing.Blobs), len(listing.Trees), len(listing.Records), in.moved.Load()}, nil
}

func readIndex(ctx context.Context, from source, sum string) (listing index, err error) {
	var data []byte
	err = readObject(ctx, from, sum, func(r io.Reader) (err error) {
		data, err = io.ReadAll(io.LimitReader(r, largestIndex))
		return err
	})
	if err != nil {
		return index{}, err
	}
	err = decode(data, &listing)
	return listing, err
}

// readObject hands consume a reader that fails at its end if the object is damaged.
func readObject(ctx context.Context, from source, sum string, consume func(io.Reader) error) error {
	if !cache.IsSum(sum) {
		return fmt.Errorf("its index is %w: %q is not a sha256", ErrDamaged, sum)
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	content, err := from.open(ctx, sum)
	if err != nil {
		return err
	}
	defer content.Close()
	err = consume(cache.CheckedReader(disk.CancelReader(ctx, content), sum))
	var wrong *cache.WrongSumError
	if errors.As(err, &wrong) {
		return fmt.Errorf("the object with sha256 %s is %w: it has %s", sum, ErrDamaged, wrong.Actual)
	}
	return err
}

func (in *importer) blob(ctx context.Context, sum string) error {
	if _, err := in.store.Blob(sum); err == nil {
		return nil
	}
	return readObject(ctx, in.from, sum, func(r io.Reader) error {
		_, err := in.store.PutBlob(io.TeeReader(r, counter{&in.moved}))
		return err
	})
}

func (in *importer) tree(ctx context.Context, key, sum string) error {
	_, err := in.store.MakeTree(ctx, key, func(dir string) error {
		work, err := in.store.TempDir()
		if err != nil {
			return err
		}
		defer os.RemoveAll(work)
		var packed object
		err = readObject(ctx, in.from, sum, func(r io.Reader) (err error) {
			packed, err = makeObject(work, func(w io.Writer) error {
				_, err := io.Copy(w, r)
				return err
			})
			return err
		})
		if err != nil {
			return err
		}
		in.moved.Add(packed.size)
		return archive.Unpack(packed.path, "the tree "+key, dir, archive.Options{KeepSetID: true})
	})
	return err
}

type counter struct{ bytes *atomic.Int64 }

func (c counter) Write(data []byte) (int, error) {
	c.bytes.Add(int64(len(data)))
	return len(data), nil
}
