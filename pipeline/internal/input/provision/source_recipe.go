package provision

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/base/digest"
	"gdrstack/pipeline/internal/input/lock"
	"gdrstack/pipeline/internal/plan"
	"gdrstack/pipeline/internal/plan/render"
	"gdrstack/pipeline/internal/spec"
)

// recipeSource takes a directory of the catalogue.
func (s *Session) recipeSource(ctx context.Context, job *render.Job, origin spec.Origin) (Source, error) {
	dir, err := s.onDisk(job.Recipe.Files, path.Clean(origin.Dir))
	if err != nil {
		return Source{}, diag.At(origin.Pos, "cannot read the directory %s: %v", origin.Dir, err)
	}
	copied, err := s.sourceDir(ctx, dir, origin.Pos)
	if err != nil {
		return Source{}, err
	}
	return Source{Origin: origin.Name, Dir: copied.dir, Digest: s.lockedName(job, copied)}, checkDirSum(origin.SHA256, copied)
}

// onDisk returns where a directory of the catalogue is. One that is built in is written out first.
func (s *Session) onDisk(catalog fs.FS, name string) (string, error) {
	opened, err := catalog.Open(name)
	if err != nil {
		return "", err
	}
	defer opened.Close()
	if info, err := opened.Stat(); err != nil || !info.IsDir() {
		return "", cmp.Or(err, errors.New("it is not a directory"))
	}
	if file, ok := opened.(*os.File); ok {
		return file.Name(), nil
	}
	files, err := fs.Sub(catalog, name)
	if err != nil {
		return "", err
	}
	dir, err := s.Cache.TempDir()
	if err != nil {
		return "", err
	}
	return dir, os.CopyFS(dir, files)
}

// lockedName returns the digest under which releases count a recipe's directory.
//
// Locks of the first release hold a digest of names and contents alone. It serves
// on wherever it says all, so that no release rises for nothing: for plain files,
// and for a directory that a lock has so, whose modes and links a pin then holds.
func (s *Session) lockedName(job *render.Job, copied sourceCopy) string {
	short, saysAll := contentsDigest(copied.dir)
	if saysAll {
		return short
	}
	if old := s.Project.Lock; old == nil || old.Releases[job.ID].Inputs["source"] != digest.Short(digest.Of(short)) {
		return copied.digest
	}
	pin := lock.Pin{Input: spec.SourceInput, For: plan.Label(job.Recipe.Name, job.Version), Request: digest.Short(short), Value: copied.digest}
	held, found := s.Ledger.Find(pin)
	// The lock may be newer, and have had plain files only.
	if found && held.Value != pin.Value || !found && s.Project.Lock.Format > 1 {
		return copied.digest
	}
	if found || !s.Pinner.Locked() {
		s.Ledger.Record(pin)
	}
	return short
}

// contentsDigest covers the names and contents below dir. saysAll is false if there are programs, links or empty directories.
func contentsDigest(dir string) (sum string, saysAll bool) {
	files, saysAll := os.DirFS(dir), true
	var sums []string
	err := fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() {
			inside, err := fs.ReadDir(files, name)
			saysAll = saysAll && len(inside) > 0
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		saysAll = saysAll && info.Mode().IsRegular() && info.Mode()&0o100 == 0
		file, err := os.OpenInRoot(dir, name)
		if err != nil {
			return err
		}
		defer file.Close()
		data, err := io.ReadAll(file)
		sums = append(sums, name, digest.Bytes(data))
		return err
	})
	return digest.RecipeSource(sums), saysAll && err == nil
}
