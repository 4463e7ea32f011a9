package repo

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash"
	"io"

	"gdrstack/pipeline/internal/repo/index"
)

// A transfer brings one file into a repository, under one name or several.
type transfer struct {
	from   origin
	size   int64
	sha256 string
	to     []string
}

func (t transfer) run(ctx context.Context, r *Repo) error {
	inStore := ""
	if t.from.repo != nil && t.from.repo.backend == r.backend && t.from.signature == nil {
		inStore = t.from.repo.path(t.from.name)
	}
	for _, name := range t.to {
		var err error
		switch name = r.path(name); inStore {
		case name:
		case "":
			inStore = name
			err = t.from.use(ctx, func(content io.Reader) error {
				return r.backend.Put(ctx, name, &checkedReader{t, io.LimitReader(content, t.size), sha256.New(), 0}, t.size)
			})
		default:
			err = r.backend.Copy(ctx, inStore, name, t.size)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// checkedReader holds back the last bytes of a file that is not the one expected.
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

func errChanged(from origin) error {
	return fmt.Errorf("%s: the file is damaged, or changed while it was read", from)
}

// measure hashes a file in the repository, and returns its first bytes too.
func (r *Repo) measure(ctx context.Context, name string) (file index.Blob, head []byte, err error) {
	err = origin{repo: r, name: name}.use(ctx, func(content io.Reader) error {
		digest := sha256.New()
		if head, err = io.ReadAll(io.TeeReader(io.LimitReader(content, headSize), digest)); err != nil {
			return err
		}
		size, err := io.Copy(digest, content)
		file = index.Blob{Path: name, Size: size + int64(len(head)), SHA256: hex.EncodeToString(digest.Sum(nil))}
		return err
	})
	return file, head, err
}

// headSize is how much of a file is searched for a private key.
const headSize = 64 << 10
