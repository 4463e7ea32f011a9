package repo

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/base/secret"
	"gdrstack/pipeline/internal/pkgfmt/sign"
	"gdrstack/pipeline/internal/repo/index"
)

// isUpstreams tells an archive that a lock pins, which a build names by its own hash.
func isUpstreams(file index.Blob) bool {
	return len(file.SHA256) == 2*sha256.Size && strings.HasPrefix(file.Path, "sources/"+file.SHA256[:16]+"-")
}

// searchSecrets reads a whole file, and the archives in it, for what must not be published. Upstream's
// archives may hold test keys, so there only the private halves of keys count.
func (r *Repo) searchSecrets(ctx context.Context, file index.Blob, keys sign.Keyring) error {
	wanted := secret.Any
	if isUpstreams(file) {
		var moduli [][]byte
		for _, key := range keys {
			moduli = append(moduli, key.Modulus())
		}
		wanted = secret.Only(moduli...)
	}
	return fileRef{repo: r, name: file.Path}.use(ctx, func(content io.Reader) error {
		return secret.Search(content, path.Base(file.Path), wanted)
	})
}

// refuseSecrets keeps a file of a source out of the repository if it holds any.
func (tx *transaction) refuseSecrets(ctx context.Context, source *state, file index.Blob) error {
	err := source.repo.searchSecrets(ctx, file, slices.Concat(tx.keys, source.keys))
	if found := new(secret.Found); errors.As(err, &found) {
		return diag.At(diag.Pos{File: fileRef{repo: source.repo, name: file.Path}.String()}, "this file %s, and would be published", holds(found, file.Path)).
			WithFix("move it out of the repository")
	}
	return err
}

func holds(found *secret.Found, name string) string {
	if found.Where == path.Base(name) {
		return "holds " + found.What
	}
	return fmt.Sprintf("holds %s (in %s)", found.What, found.Where)
}

// checkSecrets searches a file that the catalog does not record. The repository itself may be under version control.
func (c *checker) checkSecrets(ctx context.Context, name string) {
	if top, _, _ := strings.Cut(name, "/"); secret.IsVersionControl(top) {
		return
	}
	if file, err := c.repo.hashFile(ctx, name); c.ok(name, err) {
		c.reportSecret(name, c.repo.searchSecrets(ctx, file, c.keys))
	}
}

func (c *checker) reportSecret(name string, err error) {
	if found := new(secret.Found); errors.As(err, &found) {
		err = fmt.Errorf("%s; move it out, and replace the key if the directory was ever served", holds(found, name))
	}
	c.ok(name, err)
}
