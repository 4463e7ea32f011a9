package verify

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/partial"

	"gdrstack/pipeline/internal/base/archive"
	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/input/bootable"
	"gdrstack/pipeline/internal/report"
)

// A nodeImage is the OCI layout of a written image.
type nodeImage struct {
	// name is that of the tar or the directory that was written.
	name string
	dir  string
	// layers are paths below dir.
	layers []string
	// sums has the sha256 of each of the stack's packages in it, by name.
	sums map[string]string
}

// openImage reads a layout's directory, or a tar, which it unpacks into scratch.
func openImage(path, scratch string) (image nodeImage, err error) {
	image = nodeImage{name: filepath.Base(path), sums: map[string]string{}}
	if image.dir, err = filepath.Abs(path); err == nil && strings.HasSuffix(path, ".tar") {
		image.dir, err = scratch, archive.Unpack(path, image.name, scratch, archive.Options{})
	}
	if err != nil {
		return image, err
	}
	index, err := layout.ImageIndexFromPath(image.dir)
	if err != nil {
		return image, err
	}
	found, err := partial.FindImages(index, func(v1.Descriptor) bool { return true })
	if err != nil || len(found) != 1 {
		return image, errors.Join(err, fmt.Errorf("it holds %d images", len(found)))
	}
	manifest, err := found[0].Manifest()
	if err != nil {
		return image, err
	}
	for _, layer := range manifest.Layers {
		image.layers = append(image.layers, "blobs/"+layer.Digest.Algorithm+"/"+layer.Digest.Hex)
	}
	config, err := found[0].ConfigFile()
	if err != nil {
		return image, err
	}
	for label, sum := range config.Config.Labels {
		if name, ok := strings.CutPrefix(label, bootable.PackageLabel); ok {
			image.sums[name] = sum
		}
	}
	return image, nil
}

// compareWith catches an image of an earlier build. Versions cannot show that, since with no lock every release is 1.
func (image nodeImage) compareWith(built []report.Package) Result {
	var faults []string
	compared := false
	for _, name := range slices.Sorted(maps.Keys(image.sums)) {
		// A shard may lack the meta packages. A package that has left the stack shows as a change in those.
		if !slices.ContainsFunc(built, func(pkg report.Package) bool { return pkg.Name == name }) {
			continue
		}
		compared = true
		if !slices.ContainsFunc(built, func(pkg report.Package) bool { return pkg.Name == name && pkg.SHA256 == image.sums[name] }) {
			faults = append(faults, "its "+name+" is from another build")
		}
	}
	if !compared {
		faults = []string{"its labels name none of them"}
	}
	result := Result{Check: hasThisBuild, Passed: len(faults) == 0, Output: diag.Some(faults, 15)}
	if !result.Passed {
		result.Detail = "run gdrstack image --kind node again"
	}
	return result
}
