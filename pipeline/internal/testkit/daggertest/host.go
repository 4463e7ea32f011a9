package daggertest

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

type queryRoot struct{}

func (queryRoot) resolve(c *call) (any, error) {
	switch c.field.Name {
	case "version":
		return cmp.Or(c.options.Version, "v0.21.8"), nil
	case "defaultPlatform":
		return "linux/" + c.engine.Info().Arches[0], nil
	case "host":
		return host{}, nil
	case "container":
		platform := argument[string](c, "platform")
		return container{key: keyOf(platform), arch: strings.TrimPrefix(platform, "linux/")}, nil
	case "directory":
		return directory{key: emptyKey}, nil
	case "file":
		name, contents := argument[string](c, "name"), argument[string](c, "contents")
		path, err := c.newPath()
		return file{key: keyOf(name, contents), path: path}, errors.Join(err, os.WriteFile(path, []byte(contents), 0o644))
	case "cacheVolume":
		return cacheVolume(argument[string](c, "key")), nil
	case "secret":
		path, ok := strings.CutPrefix(argument[string](c, "uri"), "file://")
		key := argument[string](c, "cacheKey")
		if !ok || key == "" {
			return nil, errNotModelled
		}
		c.secrets.Store(key, path)
		return secret(key), nil
	}
	return nil, errNotModelled
}

type (
	cacheVolume string
	secret      string
	host        struct{}
	file        struct{ key, path string }
)

func (cacheVolume) resolve(*call) (any, error) { return nil, errNotModelled }

func (secret) resolve(*call) (any, error) { return nil, errNotModelled }

func (f file) resolve(c *call) (any, error) {
	if c.field.Name == "sync" {
		return c.identify(f), nil
	}
	return nil, errNotModelled
}

// resolve reads a path once in a session, unless told otherwise; later edits go unseen.
func (host) resolve(c *call) (any, error) {
	source, excluded := argument[string](c, "path"), stringsArgument(c, "exclude")
	read := keyOf(c.field.Name, source, excluded)
	if known, ok := c.uploads.Load(read); !argument[bool](c, "noCache") && ok {
		return known, nil
	}
	if c.field.Name == "file" && strings.ContainsAny(filepath.Base(source), `*?[\`) {
		return nil, fmt.Errorf("%s matches no file as a pattern", source)
	}
	path, err := c.newPath()
	if err != nil {
		return nil, err
	}
	if err := c.mirror.sync(source, excluded, path); err != nil {
		return nil, err
	}
	key, err := contentKey(path)
	if err != nil {
		return nil, err
	}
	var upload object
	switch c.field.Name {
	case "file":
		upload = file{key: keyOf(filepath.Base(source), key), path: path}
	case "directory":
		upload = directory{key: key, path: path}
	default:
		return nil, errNotModelled
	}
	c.uploads.Store(read, upload)
	return upload, nil
}

func (s *Server) newPath() (string, error) {
	dir, err := os.MkdirTemp(s.scratch, "")
	return filepath.Join(dir, "content"), err
}

// contentKey covers names, content, modes and link targets, but not times.
func contentKey(root string) (string, error) {
	hash := sha256.New()
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		link, _ := os.Readlink(path)
		_, _ = fmt.Fprintf(hash, "\n%q %v %q\n", path[len(root):], info.Mode(), link)
		if !info.Mode().IsRegular() {
			return nil
		}
		content, err := os.Open(path)
		if err != nil {
			return err
		}
		defer content.Close()
		_, err = io.Copy(hash, content)
		return err
	})
	return fmt.Sprintf("%x", hash.Sum(nil)), err
}
