package buildkit

import (
	"archive/tar"
	"bufio"
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"sync"

	"github.com/moby/buildkit/client/llb"
	"github.com/moby/buildkit/session/upload"
	"github.com/opencontainers/go-digest"
	"google.golang.org/grpc"

	"gdrstack/pipeline/internal/engine"
)

const (
	rootFile  = "root.tar"
	rootChunk = 1 << 20
	tarBlock  = 512
)

// A rootSource offers a root archive as a download, which the daemon asks for only
// if it has no file with that checksum. An OCI image would be sent once too, but a broken
// transfer of one cannot be repeated, and Docker's classic store cannot read it.
type rootSource struct {
	path string
	// sum is the sha256 of what filter makes of the file.
	sum    string
	filter func(to io.Writer, from io.Reader) error
}

func wholeRoot(root engine.RootArchive) rootSource {
	return rootSource{root.Path, root.SHA256, func(to io.Writer, from io.Reader) error {
		_, err := io.Copy(to, from)
		return err
	}}
}

// strippedSums holds, by a root's sha256, that of the root without devices.
var strippedSums = struct {
	sync.Mutex
	of map[string]string
}{of: map[string]string{}}

// rootWithoutDevices is for a daemon that may be in a user namespace, where none can be made.
// No command misses them, since each gets a new /dev.
func rootWithoutDevices(root engine.RootArchive) (rootSource, error) {
	strippedSums.Lock()
	defer strippedSums.Unlock()
	if strippedSums.of[root.SHA256] == "" {
		file, err := os.Open(root.Path)
		if err != nil {
			return rootSource{}, err
		}
		defer file.Close()
		whole, stripped := sha256.New(), sha256.New()
		if err := dropDevices(stripped, bufio.NewReaderSize(io.TeeReader(file, whole), rootChunk)); err != nil {
			return rootSource{}, fmt.Errorf("root %s: %w", root.Path, err)
		}
		// The daemon can check only the other sum.
		if found := fmt.Sprintf("%x", whole.Sum(nil)); found != root.SHA256 {
			return rootSource{}, fmt.Errorf("root %s: digest mismatch: its sha256 is %s, and not %s", root.Path, found, root.SHA256)
		}
		strippedSums.of[root.SHA256] = fmt.Sprintf("%x", stripped.Sum(nil))
	}
	return rootSource{root.Path, strippedSums.of[root.SHA256], dropDevices}, nil
}

// dropDevices copies a tar byte for byte, but for its device nodes and the hard links to them.
func dropDevices(to io.Writer, from io.Reader) error {
	tee := &struct{ io.Writer }{}
	reader := tar.NewReader(io.TeeReader(from, tee))
	dropped := map[string]bool{}
	var head bytes.Buffer
	for {
		// Next reads the padding of the entry before, and then whole blocks.
		tee.Writer = &head
		header, err := reader.Next()
		if errors.Is(err, io.EOF) {
			_, err := io.Copy(to, io.MultiReader(&head, from))
			return err
		} else if err != nil {
			return err
		}
		drop := header.Typeflag == tar.TypeChar || header.Typeflag == tar.TypeBlock ||
			header.Typeflag == tar.TypeLink && dropped[path.Join("/", header.Linkname)]
		if dropped[path.Join("/", header.Name)] = drop; drop {
			head.Truncate(head.Len() % tarBlock)
		}
		if _, err := head.WriteTo(to); err != nil {
			return err
		}
		tee.Writer = to
		if _, err := io.Copy(io.Discard, reader); err != nil {
			return err
		}
	}
}

func (r rootSource) state() llb.State {
	archive := llb.HTTP("http://buildkit-session/"+r.sum, llb.Filename(rootFile),
		llb.Checksum(digest.NewDigestFromEncoded(digest.SHA256, r.sum)))
	return llb.Scratch().File(llb.Copy(archive, rootFile, "/", &llb.CopyInfo{AttemptUnpack: true}))
}

func (r rootSource) Register(server *grpc.Server) { upload.RegisterUploadServer(server, r) }

// Pull serves the step's one download.
func (r rootSource) Pull(stream upload.Upload_PullServer) error {
	file, err := os.Open(r.path)
	if err != nil {
		return err
	}
	defer file.Close()
	chunks := bufio.NewWriterSize(messageWriter{stream}, rootChunk)
	if err := r.filter(chunks, bufio.NewReaderSize(file, rootChunk)); err != nil {
		return err
	}
	return chunks.Flush()
}

// A messageWriter sends each write as one message.
type messageWriter struct{ stream upload.Upload_PullServer }

func (w messageWriter) Write(data []byte) (int, error) {
	return len(data), w.stream.Send(&upload.BytesMessage{Data: data})
}
