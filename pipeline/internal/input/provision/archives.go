package provision

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"gdrstack/pipeline/internal/base/archive"
	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/base/digest"
	"gdrstack/pipeline/internal/input/fetch"
	"gdrstack/pipeline/internal/input/lock"
	"gdrstack/pipeline/internal/pkgfmt"
	"gdrstack/pipeline/internal/plan/render"
	"gdrstack/pipeline/internal/spec"
	"gdrstack/pipeline/internal/spec/cond"
)

// wantArchive fills in every value of an origin.
func wantArchive(job *render.Job, origin spec.Origin, sum string) digest.Archive {
	switch {
	case len(origin.Conda) > 0:
		return digest.Archive{Conda: job.Words(origin.Conda), Arch: job.Axes[spec.ArchAxis]}
	case origin.Redist != nil:
		return digest.Archive{
			Manifest: job.Expand(origin.Redist.Manifest, origin.Pos),
			Platform: spec.First(job.Words(origin.Redist.Platform)), Components: job.Words(origin.Redist.Components),
		}
	}
	file := digest.Download{URL: spec.First(job.Words(origin.URL)), Mirror: origin.Mirror, Path: spec.First(job.Words(origin.Path)), SHA256: strings.ToLower(sum)}
	if file.URL == "" && (file.Mirror == "" || file.Path == "") {
		job.Errs.Add(origin.Pos, "this origin has no url, and no mirror and path, for %s", job.ID)
	}
	return digest.Archive{File: file}
}

// files lists an archive's files with their sums. With prove it also fetches
// them, since only that shows whether an origin is in reach. A raw file need not be an archive.
func (s *Session) files(ctx context.Context, wanted digest.Archive, prove, raw bool) (files []fetch.File, err error) {
	switch {
	case len(wanted.Conda) > 0:
		if _, found := fetch.CondaClient(); !found {
			return nil, errors.New("none of micromamba, mamba and conda is on PATH")
		}
		return s.Fetcher.Conda(ctx, wanted.Conda, wanted.Arch)
	case wanted.Manifest != "":
		return s.Fetcher.Redist(ctx, wanted.Manifest, wanted.Components, wanted.Platform)
	}
	file := fetch.File{URL: wanted.File.URL, Mirror: wanted.File.Mirror, Path: wanted.File.Path, SHA256: wanted.File.SHA256}
	var blob string
	if file.SHA256 == "" || prove {
		if blob, file.SHA256, err = s.Fetcher.Get(ctx, file); err != nil {
			return nil, err
		}
	}
	if wanted.File.SHA256 == "" {
		if err := checkDownload(blob, file.FileName(), raw); err != nil {
			err = fmt.Errorf("the download of %s is not the archive that it should be, and was not pinned: %w", file.FileName(), err)
			return nil, diag.WithFix(err, "check the address and the server, and run the command again; if the file is right, give its sha256")
		}
		s.Fetcher.Noticef("warning: no checksum is known for %s, so it is pinned as downloaded: sha256 %s", file.FileName(), file.SHA256)
	}
	return []fetch.File{file}, nil
}

// checkDownload says why a file is not whole, or not of the kind that its name and its use ask for.
func checkDownload(blob, name string, raw bool) error {
	if kind := path.Ext(name); !raw || kind != ".deb" && kind != ".rpm" {
		return archive.Check(blob, name, raw)
	}
	file, err := os.Open(blob)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = pkgfmt.Read(file, nil)
	return err
}

// A Tree is archives that unpack into one directory.
type Tree struct {
	Files []fetch.File
	Strip int
	Links [][2]string
	// Mount is where a step sees it.
	Mount string

	// unchecked is the pin of the files, if one of them was pinned as downloaded.
	unchecked *lock.Pin
}

// treeOf returns the files that were pinned for some archives.
func treeOf(pin lock.Pin, asked ...digest.Archive) Tree {
	tree := Tree{Files: pin.DownloadsFrom(asked)}
	if slices.ContainsFunc(asked, func(a digest.Archive) bool { return a.File != digest.Download{} && a.File.SHA256 == "" }) {
		tree.unchecked = &pin
	}
	return tree
}

// Key is a digest of the tree's content.
func (t Tree) Key() string {
	var sums []string
	for _, file := range t.Files {
		sums = append(sums, file.SHA256)
	}
	return digest.Unpacked(sums, t.Strip, t.Links)
}

func (s *Session) unpack(ctx context.Context, tree Tree) (string, error) {
	return s.Cache.MakeTree(ctx, tree.Key(), func(dir string) error {
		for _, file := range tree.Files {
			blob, err := s.Runner.Fetch(ctx, file)
			if err != nil {
				return err
			}
			if err := archive.Unpack(blob, file.FileName(), dir, archive.Options{Strip: tree.Strip}); err != nil {
				if pin := tree.unchecked; pin != nil && archive.Check(blob, file.FileName(), false) != nil {
					// The first release pinned whatever a server sent.
					err = diag.WithFix(errors.Join(err, s.Pinner.Forget(*pin)),
						"the download was bad; build again, after gdrstack lock --update %q if there is a lock", pin.Label())
				}
				return err
			}
		}
		root, err := os.OpenRoot(dir)
		if err != nil {
			return err
		}
		defer root.Close()
		for _, link := range tree.Links {
			name, target := link[0], link[1]
			_, taken := root.Lstat(name)
			if _, err := root.Stat(path.Dir(name) + "/" + target); err == nil && errors.Is(taken, fs.ErrNotExist) {
				if err := root.Symlink(target, name); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

func sumKey(job *render.Job, origin spec.Origin) string {
	return job.Expand(cmp.Or(origin.SumKey, cond.Template(origin.Name)), origin.Pos)
}
