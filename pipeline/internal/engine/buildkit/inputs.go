package buildkit

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"io"
	"io/fs"
	"os"

	"github.com/moby/buildkit/client/llb"
	"github.com/moby/buildkit/session/upload"
	"github.com/opencontainers/go-digest"
	"github.com/tonistiigi/fsutil"
	"github.com/tonistiigi/fsutil/types"
	"google.golang.org/grpc"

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

const (
	rootFile  = "root.tar"
	rootChunk = 1 << 20
)

// A rootSource offers a root archive as a download, which the daemon asks for only
// if it has no file with that checksum. An OCI image would be sent once too, but a broken
// transfer of one cannot be repeated, and Docker's classic store cannot read it.
type rootSource engine.RootArchive

func (r rootSource) state() llb.State {
	archive := llb.HTTP("http://buildkit-session/"+r.SHA256, llb.Filename(rootFile),
		llb.Checksum(digest.NewDigestFromEncoded(digest.SHA256, r.SHA256)))
	return llb.Scratch().File(llb.Copy(archive, rootFile, "/", &llb.CopyInfo{AttemptUnpack: true}))
}

func (r rootSource) Register(server *grpc.Server) { upload.RegisterUploadServer(server, r) }

// Pull serves the step's one download.
func (r rootSource) Pull(stream upload.Upload_PullServer) error {
	file, err := os.Open(r.Path)
	if err != nil {
		return err
	}
	defer file.Close()
	for buffer := make([]byte, rootChunk); ; {
		n, err := file.Read(buffer)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = stream.Send(&upload.BytesMessage{Data: buffer[:n]})
		}
		if err != nil {
			return err
		}
	}
}
