package repo

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash"
	"io"
	"os"
	"runtime"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"gdrstack/pipeline/internal/pkgfmt/rpm"
	"gdrstack/pipeline/internal/repo/index"
)

// A transfer brings one file into a repository, under one name or several.
type transfer struct {
	from   fileRef
	size   int64
	sha256 string
	to     []string
}

func (t transfer) run(ctx context.Context, r *Repo) error {
	stored := ""
	if t.from.repo != nil && t.from.repo.backend == r.backend && t.from.signature == nil {
		stored = t.from.repo.path(t.from.name)
	}
	for _, name := range t.to {
		var err error
		switch name = r.path(name); stored {
		case name:
		case "":
			stored = name
			err = t.from.use(ctx, func(content io.Reader) error {
				return r.backend.Put(ctx, name, &checkedReader{t, io.LimitReader(content, t.size), sha256.New(), 0}, t.size)
			})
		default:
			err = r.backend.Copy(ctx, stored, name, t.size)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// checkedReader fails in place of returning a file's last bytes if its hash is wrong, so that a back end never
// stores it.
type checkedReader struct {
	want    transfer
	content io.Reader
	digest  hash.Hash
	count   int64
}

func (c *checkedReader) Read(buffer []byte) (int, error) {
	n, err := c.content.Read(buffer)
	c.digest.Write(buffer[:n])
	c.count += int64(n)
	if (c.count == c.want.size || err == io.EOF) && hex.EncodeToString(c.digest.Sum(nil)) != c.want.sha256 {
		return 0, errChanged(c.want.from)
	}
	return n, err
}

func errChanged(from fileRef) error {
	return fmt.Errorf("%s: the file is damaged, or changed while it was read", from)
}

// hashFile hashes a file in the repository.
func (r *Repo) hashFile(ctx context.Context, name string) (file index.Blob, err error) {
	err = fileRef{repo: r, name: name}.use(ctx, func(content io.Reader) error {
		digest := sha256.New()
		size, err := io.Copy(digest, content)
		file = index.Blob{Path: name, Size: size, SHA256: hex.EncodeToString(digest.Sum(nil))}
		return err
	})
	return file, err
}

// A fileRef is a file to read: in a repository or, if repo is nil, on this machine.
type fileRef struct {
	repo *Repo
	name string
	// signature, if set, is put into the rpm as it is read.
	signature *rpm.Signature
}

func (f fileRef) String() string {
	if f.repo == nil {
		return f.name
	}
	return f.repo.String() + "/" + f.name
}

func (f fileRef) use(ctx context.Context, read func(io.Reader) error) error {
	var file io.ReadCloser
	var err error
	if f.repo == nil {
		file, err = os.Open(f.name)
	} else {
		file, err = f.repo.open(ctx, f.name)
	}
	if err != nil {
		return err
	}
	defer file.Close()
	var content io.Reader = file
	if f.signature != nil {
		if content, err = f.signature.Apply(file); err != nil {
			return err
		}
	}
	return read(content)
}

// inParallel runs work for 0 to count-1, and stops at the first error.
func inParallel(ctx context.Context, count int, work func(ctx context.Context, i int) error) error {
	group, groupCtx := errgroup.WithContext(ctx)
	// Enough to keep the cores busy, and a few requests to remote storage under way.
	workers := min(count, max(4, min(runtime.GOMAXPROCS(0), 16)))
	var taken atomic.Int64
	for range workers {
		group.Go(func() error {
			for i := int(taken.Add(1)) - 1; i < count && groupCtx.Err() == nil; i = int(taken.Add(1)) - 1 {
				if err := work(groupCtx, i); err != nil {
					return err
				}
			}
			return nil
		})
	}
	err := group.Wait()
	if cause := context.Cause(ctx); cause != nil {
		return cause
	}
	return err
}
