package image

import (
	"bufio"
	"encoding/json"
	"errors"
	"os"
	"path"
	"path/filepath"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/klauspost/compress/gzip"

	"gdrstack/pipeline/internal/base/archive"
	"gdrstack/pipeline/internal/base/disk"
	"gdrstack/pipeline/internal/spec"
)

// An ociImage is an image of one layer.
type ociImage struct {
	v1.Image
	digest        v1.Hash
	config, layer v1.Descriptor
}

// assemble wraps the installed root as an image, whose layer it writes to layerPath.
func (b *imageBuild) assemble(root *installedRoot, layerPath string) (*ociImage, error) {
	if err := writeLayer(layerPath, root.files); err != nil {
		return nil, err
	}
	layer, err := tarball.LayerFromFile(layerPath, tarball.WithMediaType(types.OCILayer))
	if err != nil {
		return nil, err
	}
	created := v1.Time{Time: imageTime}
	image := mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON)
	image, err = mutate.ConfigFile(image, &v1.ConfigFile{
		OS: "linux", Architecture: b.Axes[spec.ArchAxis], Created: created, RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{Env: root.env, Cmd: []string{"/bin/bash"}, Labels: b.labels(root)},
	})
	if err != nil {
		return nil, err
	}
	image, err = mutate.Append(image, mutate.Addendum{Layer: layer, History: v1.History{Created: created, CreatedBy: "gdrstack image"}})
	if err != nil {
		return nil, err
	}
	manifest, err := image.Manifest()
	if err != nil {
		return nil, err
	}
	digest, err := image.Digest()
	return &ociImage{image, digest, manifest.Config, manifest.Layers[0]}, err
}

func writeLayer(path string, files *fileSystem) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	buffered := bufio.NewWriterSize(file, 1<<20)
	compressed := gzip.NewWriter(buffered)
	return errors.Join(files.writeTo(compressed), compressed.Close(), buffered.Flush(), file.Close())
}

// writeArchive writes the image as one tar, which is both an OCI archive and a Docker archive.
func (image *ociImage) writeArchive(target string, tag name.Tag) error {
	return image.withLayout(target, tag, func(dir string) error {
		return disk.Replace(target, filepath.Dir(dir), func(file *os.File) error { return archive.WriteTar(file, dir, imageTime) })
	})
}

// writeLayout writes the image as a directory, in place of any that is there.
func (image *ociImage) writeLayout(target string, tag name.Tag) error {
	return image.withLayout(target, tag, func(dir string) error {
		// A directory cannot be renamed over another, so the old one moves into the scratch directory.
		if err := os.Rename(target, dir+".old"); err != nil && !errors.Is(err, os.ErrNotExist) {
			return err
		}
		return os.Rename(dir, target)
	})
}

// withLayout calls use with the image's layout, which lies in a scratch directory beside target.
func (image *ociImage) withLayout(target string, tag name.Tag, use func(dir string) error) error {
	scratch, err := os.MkdirTemp(filepath.Dir(target), ".partial-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	dir := filepath.Join(scratch, "layout")
	if err := os.Mkdir(dir, 0o755); err != nil {
		return err
	}
	// An older Docker knows no OCI layout, and finds the same blobs through manifest.json.
	dockerManifest, err := json.Marshal(tarball.Manifest{{
		Config: blobPath(image.config), RepoTags: []string{tag.String()}, Layers: []string{blobPath(image.layer)},
	}})
	if err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(dir, "manifest.json"), dockerManifest, 0o644); err != nil {
		return err
	}
	names := map[string]string{"org.opencontainers.image.ref.name": tag.String(), "io.containerd.image.name": tag.String()}
	if err := archive.WriteOCILayout(dir, image.Image, names); err != nil {
		return err
	}
	return use(dir)
}

func blobPath(blob v1.Descriptor) string {
	return path.Join("blobs", blob.Digest.Algorithm, blob.Digest.Hex)
}
