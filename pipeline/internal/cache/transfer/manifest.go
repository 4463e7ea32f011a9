package transfer

import (
	"bytes"
	"encoding/json"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// In a registry each object is a layer, with only the media types of ordinary images, since GitLab's
// refuses those that it does not know. The tag is an image index of the manifests that list the layers.
const (
	// indexAnnotation marks an image index as a cache, and has the digest of the cache's own index.
	indexAnnotation = "gdrstack.cache.index"
	// layersPerManifest stays well below the 200 references that gitlab.com allows in one manifest.
	layersPerManifest = 100
	// artifactConfigType marks the earlier layout: one manifest, whose config is the cache's index.
	artifactConfigType types.MediaType = "application/vnd.gdrstack.cache.index+json"
)

// noPlatform keeps container runtimes from taking a cache for an image that they can run.
var noPlatform = v1.Platform{OS: "unknown", Architecture: "unknown"}

// indexSumIn returns the sha256 of the index of the cache that a tag's manifest describes, in either layout.
func indexSumIn(manifest []byte) (sum string, isCache bool) {
	var found v1.Manifest
	if json.Unmarshal(manifest, &found) != nil {
		return "", false
	}
	if found.Config.MediaType == artifactConfigType {
		return found.Config.Digest.Hex, true
	}
	digest, err := v1.NewHash(found.Annotations[indexAnnotation])
	return digest.Hex, err == nil
}

// A document is a config, a manifest or an image index.
type document struct {
	descriptor v1.Descriptor
	content    []byte
}

func newDocument(mediaType types.MediaType, value any) document {
	content, _ := json.Marshal(value) // none of the three can fail
	digest, size, _ := v1.SHA256(bytes.NewReader(content))
	return document{v1.Descriptor{MediaType: mediaType, Size: size, Digest: digest}, content}
}

func (d document) RawManifest() ([]byte, error)        { return d.content, nil }
func (d document) MediaType() (types.MediaType, error) { return d.descriptor.MediaType, nil }
func (d document) blob() v1.Layer                      { return static.NewLayer(d.content, d.descriptor.MediaType) }

// An image lists some of the objects, so that the registry keeps them.
type image struct{ config, manifest document }

// describe returns the images that hold the layers, and the image index for the tag.
func describe(index object, layers []object) (images []image, top document) {
	list := v1.IndexManifest{SchemaVersion: 2, MediaType: types.OCIImageIndex, Annotations: map[string]string{indexAnnotation: index.digest().String()}}
	for some := range slices.Chunk(layers, layersPerManifest) {
		one := newImage(some)
		entry := one.manifest.descriptor
		entry.Platform = &noPlatform
		images, list.Manifests = append(images, one), append(list.Manifests, entry)
	}
	return images, newDocument(list.MediaType, list)
}

func newImage(layers []object) image {
	settings := v1.ConfigFile{OS: noPlatform.OS, Architecture: noPlatform.Architecture, RootFS: v1.RootFS{Type: "layers"}}
	manifest := v1.Manifest{SchemaVersion: 2, MediaType: types.OCIManifestSchema1}
	for _, o := range layers {
		settings.RootFS.DiffIDs = append(settings.RootFS.DiffIDs, o.digest())
		manifest.Layers = append(manifest.Layers, v1.Descriptor{MediaType: types.OCIUncompressedLayer, Size: o.size, Digest: o.digest()})
	}
	config := newDocument(types.OCIConfigJSON, settings)
	manifest.Config = config.descriptor
	return image{config, newDocument(manifest.MediaType, manifest)}
}

func (o object) digest() v1.Hash { return v1.Hash{Algorithm: "sha256", Hex: o.sum} }
