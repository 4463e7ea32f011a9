package archive

import (
	"io/fs"
	"os"
	"path/filepath"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/partial"
)

// WriteOCILayout adds to dir an OCI layout of one image, with these annotations in its index.
// All in dir ends up readable by everyone, whatever the umask, so WriteTar gives the same bytes everywhere.
func WriteOCILayout(dir string, image v1.Image, annotations map[string]string) error {
	config, err := image.ConfigFile()
	if err != nil {
		return err
	}
	entry, err := partial.Descriptor(image)
	if err != nil {
		return err
	}
	// With an artifact type, some tools would not take it for an image.
	entry.ArtifactType, entry.Platform, entry.Annotations = "", config.Platform(), annotations
	written, err := layout.Write(dir, empty.Index)
	if err != nil {
		return err
	}
	if err := written.WriteImage(image); err != nil {
		return err
	}
	if err := written.AppendDescriptor(*entry); err != nil {
		return err
	}
	return filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() {
			return os.Chmod(path, 0o755)
		}
		return os.Chmod(path, 0o644)
	})
}
