package buildkit

import (
	"cmp"
	"context"
	"encoding/base64"
	"io"
	"io/fs"
	"os"

	"github.com/tonistiigi/fsutil"
	"github.com/tonistiigi/fsutil/types"

	"gdrstack/pipeline/internal/engine"
)

// fileName is the name under which every single file is sent, so that its real name is in no cache key.
const fileName = "file"

// A source is a host file or directory as the daemon reads it.
type source struct {
	name     string
	files    fsutil.FS
	selector string
}

func openSource(mount engine.Mount) (source, error) {
	host, err := mount.Inspect()
	if err != nil {
		return source{}, err
	}
	s := source{name: sourceName(host, mount), files: singleFile(host.Path), selector: "/" + fileName}
	if host.IsDir {
		s.selector = "/"
		if s.files, err = fsutil.NewFS(host.Path); err != nil {
			return source{}, err
		}
	}
	s.files, err = fsutil.NewFilterFS(s.files, &fsutil.FilterOpt{Map: func(_ string, stat *types.Stat) fsutil.MapResult {
		stat.Xattrs = nil
		return fsutil.MapResultKeep
	}})
	return s, err
}

// sourceName ends with what the source is a copy of, a path or a digest, so that older copies can be found.
func sourceName(host engine.Source, mount engine.Mount) string {
	return host.Fingerprint + "." + base64.RawURLEncoding.EncodeToString([]byte(cmp.Or(mount.Content, host.Path)))
}

// singleFile is a directory that holds only the host file at this path, as fileName.
type singleFile string

func (f singleFile) Walk(_ context.Context, _ string, visit fs.WalkDirFunc) error {
	stat, err := fsutil.Stat(string(f))
	if err != nil {
		return err
	}
	stat.Path = fileName
	return visit(fileName, &fsutil.DirEntryInfo{Stat: stat}, nil)
}

func (f singleFile) Open(string) (io.ReadCloser, error) { return os.Open(string(f)) }
