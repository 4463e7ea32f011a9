package image

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/klauspost/compress/gzip"
	"golang.org/x/sync/errgroup"

	"gdrstack/pipeline/internal/base/archive"
	"gdrstack/pipeline/internal/base/digest"
	"gdrstack/pipeline/internal/base/disk"
	"gdrstack/pipeline/internal/spec"
)

// An ociImage is a finished image.
type ociImage struct {
	v1.Image
	digest   v1.Hash
	manifest *v1.Manifest
}

// size is that of all its compressed layers.
func (image *ociImage) size() (size int64) {
	for _, layer := range image.manifest.Layers {
		size += layer.Size
	}
	return size
}

// assemble puts the installed root on its base, in layers that it writes to the directory scratch.
func (b *imageBuild) assemble(root *installedRoot, scratch string) (*ociImage, error) {
	layers, err := b.layers(root)
	if err != nil {
		return nil, err
	}
	blobs, err := writeLayers(layers, scratch)
	if err != nil {
		return nil, err
	}
	if root.base.image != nil {
		blobs = slices.Concat(root.base.image.Layers, blobs)
	}
	image := mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON)
	if image, err = mutate.AppendLayers(image, blobs...); err != nil {
		return nil, err
	}
	appended, err := image.ConfigFile()
	if err != nil {
		return nil, err
	}
	config := b.config(root, layers, len(blobs))
	config.RootFS = appended.RootFS
	if image, err = mutate.ConfigFile(image, config); err != nil {
		return nil, err
	}
	manifest, err := image.Manifest()
	if err != nil {
		return nil, err
	}
	sum, err := image.Digest()
	return &ociImage{image, sum, manifest}, err
}

// config adds to the base's configuration. The image has total layers, and those that are given are the last.
func (b *imageBuild) config(root *installedRoot, layers []layer, total int) *v1.ConfigFile {
	file, created := root.base.config(), v1.Time{Time: imageTime}
	file.OS, file.Architecture, file.Created = "linux", b.Axes[spec.ArchAxis], created
	config, inherited := &file.Config, file.Config.Labels
	config.Env, config.Labels = root.env, map[string]string{}
	maps.Copy(config.Labels, inherited)
	maps.Copy(config.Labels, b.labels(root))
	if len(config.Entrypoint)+len(config.Cmd) == 0 {
		config.Cmd = []string{"/bin/bash"}
	}
	// A history is optional, but one that is there must have every layer.
	below := total - len(layers)
	if len(slices.DeleteFunc(slices.Clone(file.History), func(step v1.History) bool { return step.EmptyLayer })) != below {
		file.History = slices.Repeat([]v1.History{{Created: created}}, below)
	}
	for _, layer := range layers {
		file.History = append(file.History, v1.History{Created: created, CreatedBy: "gdrstack image: " + layer.holds})
	}
	return file
}

func writeLayers(layers []layer, dir string) ([]v1.Layer, error) {
	blobs := make([]v1.Layer, len(layers))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, layer := range layers {
		group.Go(func() (err error) {
			file := filepath.Join(dir, fmt.Sprintf("layer-%d.tar.gz", i))
			if err = writeLayer(file, layer.files); err == nil {
				blobs[i], err = tarball.LayerFromFile(file, tarball.WithMediaType(types.OCILayer))
			}
			return err
		})
	}
	return blobs, group.Wait()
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
		Config: blobPath(image.manifest.Config), RepoTags: []string{tag.String()}, Layers: digest.Map(image.manifest.Layers, blobPath),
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
