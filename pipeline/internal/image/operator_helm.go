package image

import (
	"path"

	"github.com/google/go-containerregistry/pkg/name"
)

// HelmValues are the values of the GPU Operator's chart that make it use an image.
type HelmValues struct {
	Driver DriverValues `json:"driver"`
}

// DriverValues name the image. The Operator adds each node's kernel and system to the version, and so gets the tag.
type DriverValues struct {
	UsePrecompiled bool   `json:"usePrecompiled"`
	Repository     string `json:"repository"`
	Image          string `json:"image"`
	Version        string `json:"version"`
}

// in returns the values for an image in that repository, or nil for nil.
func (v *HelmValues) in(repository name.Repository) *HelmValues {
	if v == nil {
		return nil
	}
	values := *v
	values.Driver.Repository, values.Driver.Image = path.Dir(repository.Name()), path.Base(repository.Name())
	return &values
}
