package transfer

import (
	"context"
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
	indexSum, isCache := indexSumIn(descriptor.Manifest)
	if !isCache {
		return "", nil, diag.Usage("that tag holds an image or another artifact, not a gdrstack cache").WithFix("give the cache a tag of its own")
	}
	return indexSum, registrySource{puller, r.reference.Context()}, nil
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
	layers, repository := append([]object{index}, objects...), r.reference.Context()
	var moved atomic.Int64
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(parallel)
	for _, o := range layers {
		group.Go(func() error {
			layer, err := partial.CompressedToLayer(&objectLayer{object: o, moved: &moved})
			if err != nil {
				return err
			}
			return pusher.Upload(groupCtx, repository, layer)
		})
	}
	if err := group.Wait(); err != nil {
		return 0, err
	}
	images, top := describe(index, layers)
	for _, image := range images {
		if err := pusher.Upload(ctx, repository, image.config.blob()); err != nil {
			return 0, err
		}
		if err := pusher.Put(ctx, repository.Digest(image.manifest.descriptor.Digest.String()), image.manifest); err != nil {
			return 0, err
		}
	}
	return moved.Load(), pusher.Put(ctx, r.reference, top)
}

// An objectLayer is opened only when the registry lacks it.
type objectLayer struct {
	object
	moved  *atomic.Int64
	opened atomic.Bool
}

func (l *objectLayer) Digest() (v1.Hash, error)            { return l.digest(), nil }
func (l *objectLayer) Size() (int64, error)                { return l.size, nil }
func (l *objectLayer) MediaType() (types.MediaType, error) { return types.OCIUncompressedLayer, nil }

func (l *objectLayer) Compressed() (io.ReadCloser, error) {
	if !l.opened.Swap(true) {
		l.moved.Add(l.size)
	}
	return os.Open(l.path)
}
