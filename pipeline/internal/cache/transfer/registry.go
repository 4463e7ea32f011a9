package transfer

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"os"
	"sync/atomic"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/partial"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"golang.org/x/sync/errgroup"

	"gdrstack/pipeline/internal/base/diag"
)

// In a registry the index is an OCI artifact's config, and each object is a layer.
const (
	indexMediaType  types.MediaType = "application/vnd.gdrstack.cache.index+json"
	objectMediaType types.MediaType = "application/octet-stream"
)

type registry struct {
	reference name.Reference
	network   Network
}

func (r *registry) read(ctx context.Context) (indexSum string, from source, err error) {
	if r.network.Offline() {
		return "", nil, errOffline
	}
	puller, err := remote.NewPuller(r.network.RegistryOptions(ctx)...)
	if err != nil {
		return "", nil, err
	}
	descriptor, err := puller.Get(ctx, r.reference)
	if statusOf(err) == http.StatusNotFound {
		return "", nil, errAbsent
	} else if err != nil {
		return "", nil, err
	}
	var manifest v1.Manifest
	if json.Unmarshal(descriptor.Manifest, &manifest) != nil || manifest.Config.MediaType != indexMediaType {
		return "", nil, diag.Usage("that tag holds an image or another artifact, not a gdrstack cache").WithFix("give the cache a tag of its own")
	}
	return manifest.Config.Digest.Hex, registrySource{puller, r.reference.Context()}, nil
}

func statusOf(err error) int {
	var failure *transport.Error
	if errors.As(err, &failure) {
		return failure.StatusCode
	}
	return 0
}

type registrySource struct {
	puller     *remote.Puller
	repository name.Repository
}

func (s registrySource) open(ctx context.Context, sum string) (io.ReadCloser, error) {
	layer, err := s.puller.Layer(ctx, s.repository.Digest("sha256:"+sum))
	if err != nil {
		return nil, err
	}
	content, err := layer.Compressed()
	if statusOf(err) == http.StatusNotFound {
		return nil, missingObject(sum)
	}
	return content, err
}

func (registrySource) Close() error { return nil }

func (r *registry) write(ctx context.Context, index object, objects []object) (int64, error) {
	if _, isTag := r.reference.(name.Tag); !isTag {
		return 0, diag.Usage("an export needs a tag, not a digest")
	}
	// Some registries answer for a repository that does not exist yet as they do for a forbidden one.
	if _, _, err := r.read(ctx); err != nil && !errors.Is(err, errAbsent) &&
		statusOf(err) != http.StatusUnauthorized && statusOf(err) != http.StatusForbidden {
		return 0, err
	}
	pusher, err := remote.NewPusher(r.network.RegistryOptions(ctx)...)
	if err != nil {
		return 0, err
	}
	var moved atomic.Int64
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(parallel)
	for _, o := range append([]object{index}, objects...) {
		group.Go(func() error {
			layer, err := partial.CompressedToLayer(&objectLayer{object: o, moved: &moved})
			if err != nil {
				return err
			}
			return pusher.Upload(groupCtx, r.reference.Context(), layer)
		})
	}
	if err := group.Wait(); err != nil {
		return 0, err
	}
	manifest := v1.Manifest{SchemaVersion: 2, MediaType: types.OCIManifestSchema1, Config: index.descriptor(indexMediaType), Layers: []v1.Descriptor{}}
	for _, o := range objects {
		manifest.Layers = append(manifest.Layers, o.descriptor(objectMediaType))
	}
	return moved.Load(), pusher.Put(ctx, r.reference, taggable{manifest})
}

func (o object) digest() v1.Hash { return v1.Hash{Algorithm: "sha256", Hex: o.sum} }

func (o object) descriptor(mediaType types.MediaType) v1.Descriptor {
	return v1.Descriptor{MediaType: mediaType, Size: o.size, Digest: o.digest()}
}

type taggable struct{ manifest v1.Manifest }

func (t taggable) RawManifest() ([]byte, error)        { return json.Marshal(t.manifest) }
func (t taggable) MediaType() (types.MediaType, error) { return t.manifest.MediaType, nil }

// An objectLayer is opened only when the registry lacks it.
type objectLayer struct {
	object
	moved  *atomic.Int64
	opened atomic.Bool
}

func (l *objectLayer) Digest() (v1.Hash, error)            { return l.digest(), nil }
func (l *objectLayer) Size() (int64, error)                { return l.size, nil }
func (l *objectLayer) MediaType() (types.MediaType, error) { return objectMediaType, nil }

func (l *objectLayer) Compressed() (io.ReadCloser, error) {
	if !l.opened.Swap(true) {
		l.moved.Add(l.size)
	}
	return os.Open(l.path)
}
