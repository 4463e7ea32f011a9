package daggertest

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/vektah/gqlparser/v2/ast"
	traces "go.opentelemetry.io/proto/otlp/trace/v1"

	"gdrstack/pipeline/internal/engine"
)

const emptyKey = "empty"

// A directory is empty, an upload at path, a root file system, or what a command wrote to a mount.
type directory struct {
	key    string
	path   string
	rootfs *rootfs
	writer *execution
}

// A rootfs is an imported archive and the commands run on it, which may not have run yet.
type rootfs struct {
	archive engine.RootArchive
	layers  []*execution
}

func (d directory) resolve(c *call) (any, error) {
	switch {
	case c.field.Name == "sync" && d.writer == nil && (d.rootfs == nil || len(d.rootfs.layers) == 0):
		return c.identify(d), nil
	case c.field.Name == "export" && d.writer != nil:
		result, err := d.writer.force(c.request)
		if err != nil {
			return nil, err
		}
		target := argument[string](c, "path")
		if err := os.MkdirAll(target, 0o700); err != nil {
			return nil, err
		}
		// Owners are lost; modes, times and links are kept.
		output, err := exec.CommandContext(c.ctx, "cp", "-RPT", "--preserve=mode,timestamps,links", result.outDir, target).CombinedOutput()
		if err != nil {
			return nil, fmt.Errorf("%w: %s", err, output)
		}
		return target, nil
	}
	return nil, errNotModelled
}

// A container is a value: each field returns a changed copy.
type container struct {
	key     string
	arch    string
	rootfs  *rootfs
	command engine.Command
	secrets []secretMount
	// writable is the one mount that a command may write to.
	writable string
	last     *execution
}

func (k container) resolve(c *call) (any, error) {
	if k.last != nil {
		return k.result(c)
	}
	var input string
	switch c.field.Name {
	case "import":
		source := objectArgument[file](c, "source")
		archive, err := importImage(c, source, k.arch)
		if err != nil {
			return nil, err
		}
		k.rootfs, input = &rootfs{archive: archive}, source.key
	case "withRootfs":
		source := objectArgument[directory](c, "directory")
		k.rootfs, input = source.rootfs, source.key
	case "rootfs":
		return directory{key: k.key, rootfs: k.rootfs}, nil
	case "withEnvVariable":
		input = argument[string](c, "name") + "=" + argument[string](c, "value")
		k.command.Env = append(slices.Clip(k.command.Env), input)
	case "withWorkdir":
		input = argument[string](c, "path")
		k.command.Dir = input
	case "withExec":
		return k.withExec(c)
	default:
		return k.withMount(c)
	}
	k.key = keyOf(k.key, c.field.Name, input)
	return k, nil
}

func (k container) withMount(c *call) (container, error) {
	target := argument[string](c, "path")
	mount := func(source string) {
		k.command.Mounts = append(slices.Clip(k.command.Mounts), engine.Mount{Source: source, Target: target})
	}
	var input string
	switch c.field.Name {
	case "withMountedFile":
		source := objectArgument[file](c, "source")
		input = source.key
		mount(source.path)
	case "withMountedDirectory":
		source, readOnly := objectArgument[directory](c, "source"), argument[bool](c, "readOnly")
		switch input = source.key; {
		case readOnly && source.path != "":
			mount(source.path)
		case !readOnly && source.key == emptyKey && k.writable == "":
			k.writable = target
		default:
			return k, errNotModelled
		}
	case "withMountedCache":
		input = string(objectArgument[cacheVolume](c, "cache"))
		k.command.Caches = append(slices.Clip(k.command.Caches), engine.Cache{Key: "dagger/" + input, Target: target})
	case "withMountedSecret":
		source := objectArgument[secret](c, "source")
		if argument[int64](c, "mode") != 0o444 {
			return k, errNotModelled
		}
		input = string(source)
		k.secrets = append(slices.Clip(k.secrets), secretMount{target: target, source: source})
	case "withMountedTemp":
		// The embedded engine mounts this one anyway.
		if target != "/dev/shm" {
			return k, errNotModelled
		}
	default:
		return k, errNotModelled
	}
	k.key = keyOf(k.key, c.field.Name, target, input)
	return k, nil
}

type secretMount struct {
	target string
	source secret
}

// withExec only names the command; reading a result runs it.
func (k container) withExec(c *call) (container, error) {
	k.command.Args = stringsArgument(c, "args")
	privileged := argument[bool](c, "insecureRootCapabilities")
	if k.rootfs == nil {
		return k, errNotModelled
	}
	k.key = keyOf(k.key, k.command.Args, privileged)
	_, _ = c.execSpans.Do(k.key, func() (*traces.Span, error) { return c.telemetry.start(execSpan, c.span), nil })
	k.last = &execution{container: k, privileged: privileged, layer: slices.ContainsFunc(c.field.SelectionSet, func(s ast.Selection) bool {
		field, ok := s.(*ast.Field)
		return ok && field.Name == "rootfs"
	})}
	return k, nil
}

func (k container) result(c *call) (any, error) {
	switch {
	case c.field.Name == "stdout":
		result, err := k.last.force(c.request)
		if err != nil {
			return nil, err
		}
		return result.stdout, nil
	case c.field.Name == "rootfs" && k.writable == "":
		return directory{key: k.key, rootfs: &rootfs{archive: k.rootfs.archive, layers: append(slices.Clip(k.rootfs.layers), k.last)}}, nil
	case c.field.Name == "directory" && argument[string](c, "path") == k.writable:
		return directory{key: keyOf(k.key, k.writable), writer: k.last}, nil
	}
	return nil, errNotModelled
}

// importImage reads the tarball with other code than wrote it.
func importImage(c *call, tarball file, arch string) (none engine.RootArchive, err error) {
	dir, err := os.MkdirTemp(c.scratch, "")
	if err != nil {
		return none, err
	}
	if output, err := exec.CommandContext(c.ctx, "tar", "-xf", tarball.path, "-C", dir).CombinedOutput(); err != nil {
		return none, fmt.Errorf("%w: %s", err, output)
	}
	index, err := layout.ImageIndexFromPath(dir)
	if err != nil {
		return none, err
	}
	list, err := index.IndexManifest()
	if err != nil {
		return none, err
	}
	for _, entry := range list.Manifests {
		if entry.Platform == nil || entry.Platform.Architecture != arch {
			continue
		}
		image, err := index.Image(entry.Digest)
		if err != nil {
			return none, err
		}
		manifest, err := image.Manifest()
		if err != nil {
			return none, err
		}
		if len(manifest.Layers) != 1 {
			return none, errNotModelled
		}
		sum := manifest.Layers[0].Digest.Hex
		return engine.RootArchive{Path: filepath.Join(dir, "blobs", "sha256", sum), SHA256: sum}, nil
	}
	return none, errors.New("no manifest fits the container's platform")
}
