package dagger

import (
	"fmt"
	"io"
	"os"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/partial"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"gdrstack/pipeline/internal/base/archive"
	"gdrstack/pipeline/internal/engine"
)

// writeRootImage writes a root archive to path as an OCI archive of one layer, the same bytes
// each time. It fails if the root does not have its checksum.
func writeRootImage(path string, root engine.RootArchive, arch string) error {
	layer, err := openRootLayer(root)
	if err != nil {
		return err
	}
	image := mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON)
	if image, err = mutate.ConfigFile(image, &v1.ConfigFile{OS: "linux", Architecture: arch, RootFS: v1.RootFS{Type: "layers"}}); err != nil {
		return err
	}
	if image, err = mutate.AppendLayers(image, layer); err != nil {
		return err
	}
	dir := path + "-layout"
	defer os.RemoveAll(dir)
	if err := archive.WriteOCILayout(dir, image, nil); err != nil {
		return err
	}
	return writeFile(path, 0o644, func(out io.Writer) error { return archive.WriteTar(out, dir, time.Unix(0, 0)) })
}

// A rootLayer is a root archive as it is. The library's own layers would gzip it first.
type rootLayer struct {
	path   string
	digest v1.Hash
	size   int64
}

func openRootLayer(root engine.RootArchive) (v1.Layer, error) {
	file, err := os.Open(root.Path)
	if err != nil {
		return nil, fmt.Errorf("root archive: %w", err)
	}
	defer file.Close()
	digest, size, err := v1.SHA256(file)
	if err != nil {
		return nil, err
	}
	if digest.Hex != root.SHA256 {
		return nil, fmt.Errorf("root archive %s does not have the digest sha256:%s", root.Path, root.SHA256)
	}
	return partial.CompressedToLayer(rootLayer{root.Path, digest, size})
}

func (l rootLayer) Digest() (v1.Hash, error)            { return l.digest, nil }
func (l rootLayer) DiffID() (v1.Hash, error)            { return l.digest, nil }
func (l rootLayer) Size() (int64, error)                { return l.size, nil }
func (l rootLayer) Compressed() (io.ReadCloser, error)  { return os.Open(l.path) }
func (l rootLayer) MediaType() (types.MediaType, error) { return types.OCIUncompressedLayer, nil }
