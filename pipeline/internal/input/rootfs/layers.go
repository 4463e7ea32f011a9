package rootfs

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/partial"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"gdrstack/pipeline/internal/base/digest"
	"gdrstack/pipeline/internal/input/fetch"
)

// An Image is a base image as its registry has it.
type Image struct {
	Config *v1.ConfigFile
	// Layers are fetched into the cache when they are first read.
	Layers []v1.Layer
}

// imageRecord is what the cache keeps of an image beside its layers.
type imageRecord struct {
	Config []byte          `json:"config"`
	Layers []v1.Descriptor `json:"layers"`
}

// Open returns the image at a reference with a digest.
func Open(ctx context.Context, fetcher *fetch.Fetcher, ref, arch string) (*Image, error) {
	reference, err := name.ParseReference(ref)
	if err != nil {
		return nil, err
	}
	var record imageRecord
	key := digest.Of(ref, arch)
	found, err := fetcher.Store().Get("image", key, &record)
	// While a layer is missing the registry is asked again, so that one which has lost the image says so before any work.
	missing := slices.ContainsFunc(record.Layers, func(blob v1.Descriptor) bool { return !fetcher.Store().HasBlob(blob.Digest.Hex) })
	if err == nil && (!found || missing) {
		if record, err = readRecord(ctx, fetcher, reference, arch); err == nil {
			err = fetcher.Store().Put("image", key, record)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", ref, fetch.RegistryError(err))
	}
	image := new(Image)
	if image.Config, err = v1.ParseConfigFile(bytes.NewReader(record.Config)); err != nil {
		return nil, err
	}
	if len(image.Config.RootFS.DiffIDs) != len(record.Layers) {
		return nil, fmt.Errorf("the manifest and the configuration of %s list different layers", ref)
	}
	for i, blob := range record.Layers {
		source := reference.Context().Digest(blob.Digest.String())
		layer, err := partial.CompressedToLayer(cachedLayer{
			blob: blob, diffID: image.Config.RootFS.DiffIDs[i],
			open: func() (io.ReadCloser, error) { return openBlob(ctx, fetcher, source, blob.Digest) },
		})
		if err != nil {
			return nil, err
		}
		// A push to the same registry then moves none of its bytes.
		image.Layers = append(image.Layers, &remote.MountableLayer{Layer: layer, Reference: reference})
	}
	return image, nil
}

func readRecord(ctx context.Context, fetcher *fetch.Fetcher, reference name.Reference, arch string) (record imageRecord, err error) {
	image, err := remote.Image(reference, append(fetcher.RegistryOptions(ctx), remote.WithPlatform(v1.Platform{OS: "linux", Architecture: arch}))...)
	if err != nil {
		return record, err
	}
	manifest, err := image.Manifest()
	if err != nil {
		return record, err
	}
	config, err := image.RawConfigFile()
	return imageRecord{config, manifest.Layers}, err
}

func openBlob(ctx context.Context, fetcher *fetch.Fetcher, source name.Digest, sum v1.Hash) (io.ReadCloser, error) {
	store := fetcher.Store()
	if path, err := store.Blob(sum.Hex); err == nil {
		return os.Open(path)
	}
	layer, err := remote.Layer(source, fetcher.RegistryOptions(ctx)...)
	if err != nil {
		return nil, err
	}
	content, err := layer.Compressed()
	if err != nil {
		return nil, fmt.Errorf("cannot pull a layer of the base image: %w", err)
	}
	defer content.Close()
	if _, err := store.PutBlob(content); err != nil {
		return nil, err
	}
	path, err := store.Blob(sum.Hex)
	if err != nil {
		return nil, err
	}
	return os.Open(path)
}

type cachedLayer struct {
	blob   v1.Descriptor
	diffID v1.Hash
	open   func() (io.ReadCloser, error)
}

func (l cachedLayer) Digest() (v1.Hash, error)           { return l.blob.Digest, nil }
func (l cachedLayer) DiffID() (v1.Hash, error)           { return l.diffID, nil }
func (l cachedLayer) Size() (int64, error)               { return l.blob.Size, nil }
func (l cachedLayer) Compressed() (io.ReadCloser, error) { return l.open() }

// MediaType gives OCI's name to Docker's layers, which are the same bytes.
func (l cachedLayer) MediaType() (types.MediaType, error) {
	switch l.blob.MediaType {
	case types.DockerLayer:
		return types.OCILayer, nil
	case types.DockerUncompressedLayer:
		return types.OCIUncompressedLayer, nil
	}
	return l.blob.MediaType, nil
}
