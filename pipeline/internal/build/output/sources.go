package output

import (
	"context"
	"crypto/rsa"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"

	"gdrstack/pipeline/internal/base/archive"
	"gdrstack/pipeline/internal/base/disk"
	"gdrstack/pipeline/internal/base/secret"
	"gdrstack/pipeline/internal/build/packaging"
	"gdrstack/pipeline/internal/cache"
	"gdrstack/pipeline/internal/input/fetch"
	"gdrstack/pipeline/internal/pkgfmt/kmod"
)

const sourcesDir = RepoDir + "/sources"

// sources returns what the GPL asks for: the exact source, the patches and the script that built them.
// offered holds those that other jobs have seen to.
func (d *Dir) sources(ctx context.Context, job *packaging.Job, offered map[string]bool) (records []record, err error) {
	in := job.Inputs
	if !in.OffersSource() {
		// Its packages may still hold any file of its source.
		for _, file := range in.Source.Files {
			if in.IsSitesChoice(file) {
				err = errors.Join(err, d.searchSource(ctx, job, file))
			}
		}
		return nil, err
	}
	var list strings.Builder
	offer := func(name string, write func(to string) error) {
		records = append(records, record{path.Join(sourcesDir, name), write})
		list.WriteString("../" + name + "\n")
	}
	for _, file := range in.Source.Files {
		name := file.SHA256[:16] + "-" + path.Base(file.FileName())
		if offered[path.Join(sourcesDir, name)] || cache.CheckSum(filepath.Join(d.Path, sourcesDir, name), file.SHA256) == nil {
			offer(name, func(string) error { return nil })
			continue
		}
		if err := d.searchSource(ctx, job, file); err != nil {
			return nil, err
		}
		if found := new(secret.Found); in.IsSitesChoice(file) && errors.As(d.Session.SearchFile(ctx, file, secret.Any), &found) {
			d.Session.Notice(fmt.Sprintf("warning: %v, and is published as upstream's; if that key is yours, take it out and replace it", found))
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
	for _, below := range job.Below() {
		if below.Packager.Output() == "" && below.Inputs.OffersSource() {
			list.WriteString("../" + sourceDirOf(below) + "/SOURCES\n")
		}
	}
	dir := path.Join(sourcesDir, sourceDirOf(job))
	records = append(records, textRecord(path.Join(dir, "SOURCES"), []byte(list.String())), textRecord(path.Join(dir, "build.sh"), []byte(job.Script)))
	for _, patch := range in.Patches {
		records = append(records, textRecord(path.Join(dir, patch.Name), patch.Data))
	}
	return records, nil
}

func sourceDirOf(job *packaging.Job) string { return job.ID + "-" + job.Base().Release }

// searchSource refuses what is never upstream's to give. Its archives may hold keys of their own, and an
// address may lead to an archive of the site's.
func (d *Dir) searchSource(ctx context.Context, job *packaging.Job, file fetch.File) error {
	scope := d.siteKeys()
	if job.Inputs.IsSitesChoice(file) {
		scope = scope.AndHistory()
	}
	if err := d.Session.SearchFile(ctx, file, scope); err != nil {
		return fmt.Errorf("cannot publish what %s makes of its source: %w", job.ID, err)
	}
	return nil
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
	if err := archive.WriteTar(hash, dir, packaging.Time); err != nil || cache.CheckSum(to, hex.EncodeToString(hash.Sum(nil))) == nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(to), 0o755); err != nil {
		return err
	}
	return disk.Replace(to, filepath.Dir(to), func(file *os.File) error { return archive.WriteTar(file, dir, packaging.Time) })
}
