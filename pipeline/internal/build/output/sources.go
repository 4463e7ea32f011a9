package output

import (
	"context"
	"crypto/rsa"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"

	"gdrstack/pipeline/internal/base/archive"
	"gdrstack/pipeline/internal/base/disk"
	"gdrstack/pipeline/internal/base/secret"
	"gdrstack/pipeline/internal/build/packaging"
	"gdrstack/pipeline/internal/cache"
	"gdrstack/pipeline/internal/input/provision"
	"gdrstack/pipeline/internal/pkgfmt/kmod"
)

const sourcesDir = RepoDir + "/sources"

// sources returns what the GPL asks for: the exact source, the patches and the script that built them.
// offered holds those that other jobs have seen to.
func (d *Dir) sources(ctx context.Context, job *packaging.Job, offered map[string]bool) (records []record, err error) {
	in := job.Inputs
	if !in.OffersSource() {
		return nil, nil
	}
	var list strings.Builder
	offer := func(name string, write func(to string) error) {
		records = append(records, record{path.Join(sourcesDir, name), write})
		list.WriteString("../" + name + "\n")
	}
	for _, file := range in.Source.Files {
		name := file.SHA256[:16] + "-" + path.Base(file.FileName())
		if offered[path.Join(sourcesDir, name)] || hasSum(filepath.Join(d.Path, sourcesDir, name), file.SHA256) {
			offer(name, func(string) error { return nil })
			continue
		}
		// Upstream's archives may hold keys of their own, and an address may lead to one of the site's.
		if err := d.Session.SearchFile(ctx, file, d.siteKeys()); err != nil {
			return nil, fmt.Errorf("cannot offer the source of %s: %w", job.ID, err)
		}
		offer(name, func(to string) error {
			blob, err := d.Session.Runner.Fetch(ctx, file)
			if err != nil {
				return err
			}
			return copyChecked(blob, to, file.SHA256)
		})
	}
	if in.Source.Dir != "" {
		offer(in.Source.Digest[:16]+"-"+job.Recipe.Name+".tar", func(to string) error { return tarSource(in.Source.Dir, to) })
	}
	own := append([]provision.Patch{{Name: "SOURCES", Data: []byte(list.String())}, {Name: "build.sh", Data: []byte(job.Script)}}, in.Patches...)
	for _, file := range own {
		records = append(records, textRecord(path.Join(sourcesDir, job.ID+"-"+job.Base().Release, file.Name), file.Data))
	}
	return records, nil
}

// siteKeys are the signing key and the Secure Boot key.
func (d *Dir) siteKeys() secret.Scope {
	moduli := [][]byte{d.Key.Modulus()}
	if boot := d.Plan.Stack.Modules.SecureBoot; boot != nil {
		// One that cannot be read has already stopped every job that signs with it.
		content, _ := os.ReadFile(d.Session.Project.Path(boot.Certificate.Value))
		if certificate, err := kmod.ParseCertificate(content); err == nil {
			if key, ok := certificate.PublicKey.(*rsa.PublicKey); ok {
				moduli = append(moduli, key.N.Bytes())
			}
		}
	}
	return secret.Only(moduli...)
}

func tarSource(dir, to string) error {
	hash := sha256.New()
	if err := archive.WriteTar(hash, dir, packaging.Time); err != nil || hasSum(to, hex.EncodeToString(hash.Sum(nil))) {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(to), 0o755); err != nil {
		return err
	}
	return disk.Replace(to, filepath.Dir(to), func(file *os.File) error { return archive.WriteTar(file, dir, packaging.Time) })
}

func hasSum(name, sum string) bool {
	file, err := os.Open(name)
	if err != nil {
		return false
	}
	defer file.Close()
	_, err = io.Copy(io.Discard, cache.CheckedReader(file, sum))
	return err == nil
}
