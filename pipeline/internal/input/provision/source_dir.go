package provision

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"gdrstack/pipeline/internal/base/archive"
	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/base/digest"
	"gdrstack/pipeline/internal/base/once"
	"gdrstack/pipeline/internal/base/outdir"
	"gdrstack/pipeline/internal/base/secret"
	"gdrstack/pipeline/internal/plan/render"
	"gdrstack/pipeline/internal/spec"
)

// A sourceCopy is a source directory in the cache.
type sourceCopy struct{ dir, digest string }

// sourceDir is the way in for every source that is a directory. All jobs of a run get the same copy.
func (s *Session) sourceDir(ctx context.Context, dir string, at diag.Pos) (sourceCopy, error) {
	return s.sourceDirs.Do(dir, func() (sourceCopy, error) { return s.copySourceDir(ctx, dir, at) })
}

// copySourceDir copies a directory into the cache, so that an edit during the
// build cannot get under the digest that was taken before it.
func (s *Session) copySourceDir(ctx context.Context, dir string, at diag.Pos) (copied sourceCopy, err error) {
	private := []string{s.Project.Stack.Pos.File}
	if boot := s.Project.Stack.Modules.SecureBoot; boot != nil {
		private = append(private, s.Project.Path(boot.Key.Value))
	}
	for _, file := range private {
		if holds(dir, file) {
			return copied, diag.At(at, "this source directory holds %s, and all of it is compiled and published", file).WithFix(ownDirectory)
		}
	}
	skip := s.notSource(dir)
	if copied.digest, err = archive.DigestDir(dir, skip); err != nil {
		return copied, err
	}
	// The key names the search, so that a copy that passed a weaker one is not used.
	copied.dir, err = s.Cache.MakeTree(ctx, digest.Of("source directory", searchVersion, copied.digest), func(to string) error {
		if err := archive.CopyDir(dir, to, skip, time.Unix(render.Epoch, 0)); err != nil {
			return err
		}
		if found, err := searchDir(to, dir); err != nil {
			return err
		} else if found != nil {
			return diag.At(at, "this source directory has %s in %s, and all of it is compiled and published", found.What, found.Where).
				WithFix("move that out, or %s", ownDirectory)
		}
		again, err := archive.DigestDir(to, nil)
		if err == nil && again != copied.digest {
			err = fmt.Errorf("%s changed while it was read; run the command again", dir)
		}
		return err
	})
	return copied, err
}

const ownDirectory = "give the source a directory of its own"

// notSource leaves out what lies in a source directory and is no part of the
// source: version-control data, and gdrstack's own cache and outputs.
func (s *Session) notSource(dir string) archive.Skip {
	cacheDir, _ := os.Stat(s.Cache.Dir())
	var outputs once.Map[bool]
	var isOurs func(name string) bool
	isOurs = func(name string) bool {
		if parent := filepath.Dir(name); outdir.Made(filepath.Base(name)) {
			if isOutput, _ := outputs.Do(parent, func() (bool, error) { return outdir.Is(parent), nil }); isOutput {
				return true
			}
		}
		info, err := os.Lstat(name)
		if err != nil || !info.IsDir() {
			return false
		}
		// A directory that holds nothing else was made for them.
		entries, _ := os.ReadDir(name)
		return os.SameFile(info, cacheDir) ||
			len(entries) > 0 && !slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return !isOurs(filepath.Join(name, entry.Name())) })
	}
	return func(name string) bool {
		return secret.IsVersionControl(path.Base(name)) || isOurs(filepath.Join(dir, name))
	}
}

// holds reports whether a file lies anywhere below dir.
func holds(dir, file string) bool {
	outer, err := os.Stat(dir)
	if err != nil {
		return false
	}
	if file, err = filepath.Abs(file); err != nil {
		return false
	}
	for parent := filepath.Dir(file); parent != file; file, parent = parent, filepath.Dir(parent) {
		if info, err := os.Stat(parent); err == nil && os.SameFile(info, outer) {
			return true
		}
	}
	return false
}

// checkDirSum compares a directory's digest with the sha256 that the stack or the recipe gives, if any.
func checkDirSum(want spec.Text, copied sourceCopy) error {
	if want.Value == "" || strings.EqualFold(want.Value, copied.digest) {
		return nil
	}
	return diag.At(want.Pos, "this source is a directory whose digest is %s, and its sha256 says %s", copied.digest, want.Value).
		WithFix("if the directory is as it should be, give that digest or leave sha256 out")
}
