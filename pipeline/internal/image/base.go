package image

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/input/container"
	"gdrstack/pipeline/internal/input/provision"
	"gdrstack/pipeline/internal/input/rootfs"
	"gdrstack/pipeline/internal/spec"
)

// A baseRoot is what an image starts from.
type baseRoot struct {
	*container.System
	// image is nil for a root with no layers of its own.
	image *rootfs.Image
	// files are those that the layers above it see, but for the paths that are never in an image.
	files *fileSystem
}

// pinBase pins the distro's root, or the image that the stack names in its place.
func (r Request) pinBase(ctx context.Context, session *provision.Session, log io.Writer) (*container.System, error) {
	system, err := session.Runner.Base(ctx, r.Axes, log)
	if err != nil {
		return nil, err
	}
	named, err := r.namedBase()
	if err != nil || named.Value == "" {
		return system, err
	}
	return session.Runner.OtherBase(ctx, system, baseLabel(r.Axes), named, log)
}

// namedBase is empty unless the stack has a base for this image.
func (r Request) namedBase() (none spec.Text, err error) {
	var errs diag.List
	if !r.isApplication() {
		return none, nil
	}
	if named := r.plan.Stack.Images.Base.Texts(r.Facts, &errs); len(named) > 0 {
		return named[0], errs.Err()
	}
	return none, errs.Err()
}

func (r Request) isApplication() bool {
	return r.Kind == spec.RuntimeImage || r.Kind == spec.DevelImage
}

// openBase leaves the base's files open.
func (b *imageBuild) openBase(ctx context.Context, log io.Writer) (base *baseRoot, err error) {
	base = new(baseRoot)
	if base.System, err = b.pinBase(ctx, b.session, log); err != nil {
		return nil, err
	}
	archive, err := b.session.Runner.RootArchive(ctx, base.System, log)
	if err != nil {
		return nil, err
	}
	if base.image, err = b.session.Runner.BaseImage(ctx, base.System); err != nil {
		return nil, err
	}
	file, err := os.Open(archive.Path)
	if err != nil {
		return nil, err
	}
	if base.files, err = indexTar(file); err != nil {
		return nil, errors.Join(fmt.Errorf("reading the base root: %w", err), file.Close())
	}
	maps.DeleteFunc(base.files.entries, func(name string, _ *entry) bool {
		// A layer keeps what a later one replaces, and a bootstrap's sources name the user's mirror.
		private := base.Root.Provider == spec.BootstrapRoot && (name == "etc/apt/sources.list" || strings.HasPrefix(name, "etc/apt/sources.list.d/"))
		return private || isNeverInImage(name) && mountPoints[name] == 0
	})
	if base.image == nil {
		base.files.tidy()
	}
	return base, nil
}

func isNeverInImage(name string) bool {
	return slices.ContainsFunc(neverInImage, func(top string) bool { return strings.HasPrefix("/"+name+"/", top+"/") })
}

func (base *baseRoot) layerCount() int {
	if base.image == nil {
		return 1
	}
	return len(base.image.Layers)
}

// config returns a copy of the base's configuration.
func (base *baseRoot) config() *v1.ConfigFile {
	if base.image == nil {
		return new(v1.ConfigFile)
	}
	return base.image.Config.DeepCopy()
}
