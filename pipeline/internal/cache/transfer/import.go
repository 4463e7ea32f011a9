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
	"gdrstack/pipeline/internal/cache"
	"gdrstack/pipeline/internal/input/fetch"
)

// parallel is the number of objects on the move at once.
const parallel = 4

// Import adds an export to the cache, checking each object before it is used.
// A tree that the cache has stays, with the records of the same key, which may
// describe it; other records are replaced. A directory or a tag that does not
// exist yet gives a notice and no error. What is imported does not count as
// used, so a cache that CI passes from run to run sheds old entries.
func Import(ctx context.Context, cache *cache.Store, from string, fetcher *fetch.Fetcher) (Summary, error) {
	origin, err := parsePlace(from, fetcher)
	if err != nil {
		return Summary{}, err
	}
	summary, err := importFrom(ctx, cache.Dir(), origin)
	switch {
	case errors.Is(err, errAbsent):
		fetcher.Noticef("%s holds no cache yet, so nothing was imported", from)
	case errors.Is(err, ErrDamaged):
		return Summary{}, fmt.Errorf("cannot import %s: %w\n  fix: copy or export it again", from, err)
	case err != nil:
		return Summary{}, fmt.Errorf("cannot import %s: %w", from, err)
	}
	return summary, nil
}

type importer struct {
	cache *cache.Store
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
	cache, err := cache.Open(cacheDir)
	if err != nil {
		return Summary{}, err
	}
	defer cache.Close()

	in := &importer{cache: cache, from: from}
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(parallel)
	for _, sum := range listing.Blobs {
		group.Go(func() error { return in.blob(groupCtx, sum) })
	}
	kept := map[string]bool{}
	for key, sum := range listing.Trees {
		_, kept[key] = cache.Tree(key)
		group.Go(func() error { return in.tree(groupCtx, key, sum) })
	}
	if err := group.Wait(); err != nil {
		return Summary{}, err
	}
	// Records come last, since they name the rest.
	for _, entry := range listing.Records {
		if found, _ := cache.Get(entry.Kind, entry.Key, new(json.RawMessage)); found && kept[entry.Key] {
			continue
		}
		if err := cache.Put(entry.Kind, entry.Key, entry.Value); err != nil {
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
	err = consume(cache.CheckedReader(cancelReader{ctx, content}, sum))
	var wrong *cache.WrongSumError
	if errors.As(err, &wrong) {
		return fmt.Errorf("the object with sha256 %s is %w: it has %s", sum, ErrDamaged, wrong.Actual)
	}
	return err
}

func (in *importer) blob(ctx context.Context, sum string) error {
	if _, err := in.cache.Blob(sum); err == nil {
		return nil
	}
	return readObject(ctx, in.from, sum, func(r io.Reader) error {
		_, err := in.cache.PutBlob(io.TeeReader(r, counter{&in.moved}))
		return err
	})
}

func (in *importer) tree(ctx context.Context, key, sum string) error {
	_, err := in.cache.MakeTree(ctx, key, func(dir string) error {
		work, err := in.cache.TempDir()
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
