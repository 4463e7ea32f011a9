package provision

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/base/digest"
	"gdrstack/pipeline/internal/base/secret"
	"gdrstack/pipeline/internal/input/fetch"
	"gdrstack/pipeline/internal/spec"
	"gdrstack/pipeline/internal/spec/cond"
)

// searchVersion is in the cache's keys for what has passed a search. Raise it when the search finds more.
const searchVersion = "2"

// OffersSource reports whether the job's source, patches and script are published beside its packages.
func (in *Inputs) OffersSource() bool {
	return in.Source.Digest != "" && !in.Prebuilt() && !in.LimitsRedistribution()
}

// refuseSecrets searches what the site itself gives a job. A directory was searched when it was copied.
func (s *Session) refuseSecrets(ctx context.Context, in *Inputs) error {
	if s.preview || in.Source.Digest == "" {
		return nil
	}
	var errs diag.List
	check := func(at diag.Pos, err error, orElse string) error {
		if found := new(secret.Found); errors.As(err, &found) {
			errs.Add(at, "%v, and would be published with the source", found).WithFix("take that out of it%s", orElse)
			return nil
		}
		return err
	}
	err := check(in.Spec.Pos, secret.Search(strings.NewReader(in.Compile(in.Given())), "the build script of "+in.ID, secret.Any), "")
	for _, patch := range in.Patches {
		err = errors.Join(err, check(patch.pos, secret.Search(bytes.NewReader(patch.Data), "the patch "+patch.Name, secret.Any), ""))
	}
	for _, file := range in.Source.Files {
		if in.OffersSource() && isLocal(file.URL) && in.IsSitesChoice(file) {
			err = errors.Join(err, check(in.Source.pos, s.SearchFile(ctx, file, secret.Any),
				"; if it is upstream's archive, give its address as the url, or list its sha256 in the recipe"))
		}
	}
	return errors.Join(err, errs.Err())
}

func isLocal(url string) bool { return strings.HasPrefix(strings.ToLower(url), "file:") }

// IsSitesChoice is true of a file that is on this machine or that the stack names, unless it is a copy of one
// that the recipe would download.
func (in *Inputs) IsSitesChoice(file fetch.File) bool {
	own := in.Request.Source
	if own == nil || own.URL == "" && own.Path == "" {
		return isLocal(file.URL)
	}
	release, _ := in.Recipe.Versions.Get(in.Version)
	return !slices.ContainsFunc(in.Recipe.Origins, func(origin spec.Origin) bool {
		listed, _ := release.SHA256.Get(sumKey(in.Job, origin))
		isDownload := !slices.ContainsFunc(origin.URL, func(url spec.Item[cond.Template]) bool { return isLocal(string(url.Text)) })
		return isDownload && strings.EqualFold(cmp.Or(listed, origin.SHA256).Value, file.SHA256)
	})
}

// SearchedRecord is the kind of the cache's records of files that hold no secret.
const SearchedRecord = "searched"

// SearchFile searches a pinned file, unless the cache remembers that it passed.
func (s *Session) SearchFile(ctx context.Context, file fetch.File, scope secret.Scope) error {
	key, passed := digest.Of(searchVersion, scope.String(), file.SHA256), false
	if _, err := s.Cache.Get(SearchedRecord, key, &passed); passed || err != nil {
		return err
	}
	blob, err := s.Runner.Fetch(ctx, file)
	if err == nil {
		err = secret.SearchFile(blob, file.FileName(), scope)
	}
	if err != nil {
		return err
	}
	return s.Cache.Put(SearchedRecord, key, true)
}

// searchDir searches the copy of a directory, and names what it finds by the original.
func searchDir(copied, original string) (*secret.Found, error) {
	err := filepath.WalkDir(copied, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		return secret.SearchFile(name, filepath.Join(original, name[len(copied):]), secret.Any)
	})
	if found := new(secret.Found); errors.As(err, &found) {
		return found, nil
	}
	return nil, err
}
