package image

import (
	"archive/tar"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"gdrstack/pipeline/internal/plan/render"
)

// imageTime is the time of an image and of every file in it.
var imageTime = time.Unix(render.Epoch, 0).UTC()

// volatileFiles matches the files that record when and from where packages were installed.
var volatileFiles = regexp.MustCompile(`^(` + strings.Join([]string{
	`var/log/.*`,
	`var/cache/(ldconfig|apt|man)/.*`,
	`var/(cache/debconf|lib/dpkg)/[^/]*-old`,
	`var/lib/apt/lists/.*`,
	`(var/lib|usr/lib/sysimage)/rpm/(__db\..*|.*-shm)`,
	`(etc|var/lib/dbus)/machine-id`,
	`etc/(passwd|shadow|group|gshadow)-`,
}, "|") + `)$`)

// volatileTrees matches trees that go with their directories, which are named after repositories and dates.
var volatileTrees = regexp.MustCompile(`^(var/tmp|var/cache/(dnf|yum|libdnf5)|var/lib/(dnf|yum))/`)

// mountPoints are left out of the step's tar, and a container needs them.
var mountPoints = map[string]int64{"dev": 0o755, "proc": 0o555, "sys": 0o555, "run": 0o755, "run/lock": 0o1777, "tmp": 0o1777}

// A fileSystem is an index of a root's tar, without the volatile files.
type fileSystem struct {
	*os.File
	// entries are by path, with no slash at either end. Hard links share one.
	entries map[string]*entry
}

type entry struct {
	tar.Header
	// offset is where its content starts.
	offset int64
}

func cleanName(name string) string { return strings.TrimPrefix(path.Clean("/"+name), "/") }

func readFileSystem(file *os.File) (*fileSystem, error) {
	entries := map[string]*entry{}
	for reader := tar.NewReader(file); ; {
		header, err := reader.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		offset, err := file.Seek(0, io.SeekCurrent)
		if err != nil {
			return nil, err
		}
		name := cleanName(header.Name)
		switch header.Typeflag {
		case tar.TypeReg, tar.TypeDir, tar.TypeSymlink:
			entries[name] = &entry{*header, offset}
		case tar.TypeLink:
			if entries[name] = entries[cleanName(header.Linkname)]; entries[name] == nil {
				return nil, fmt.Errorf("%s is a hard link to %s, which is missing", name, header.Linkname)
			}
		}
	}
	maps.DeleteFunc(entries, func(name string, e *entry) bool {
		// With no such file at all, systemd would ask for a password at the console on its first boot.
		if name == "etc/machine-id" && e.Size == 0 {
			return false
		}
		return name == "" || volatileTrees.MatchString(name) || e.Typeflag != tar.TypeDir && volatileFiles.MatchString(name)
	})
	for name, mode := range mountPoints {
		entries[name] = &entry{Header: tar.Header{Typeflag: tar.TypeDir, Mode: mode}}
	}
	return &fileSystem{file, entries}, nil
}

func (f *fileSystem) names() []string { return slices.Sorted(maps.Keys(f.entries)) }

// writeTo writes a tar that depends only on the files' names, contents, modes and owners.
func (f *fileSystem) writeTo(w io.Writer) error {
	const capabilities = "SCHILY.xattr.security.capability"
	archive := tar.NewWriter(w)
	firstName := map[*entry]string{}
	for _, name := range f.names() {
		e := f.entries[name]
		header := &tar.Header{Typeflag: e.Typeflag, Name: name, Linkname: e.Linkname, Size: e.Size, Mode: e.Mode, Uid: e.Uid, Gid: e.Gid, ModTime: imageTime}
		if value, ok := e.PAXRecords[capabilities]; ok {
			header.PAXRecords = map[string]string{capabilities: value}
		}
		if firstName[e] = cmp.Or(firstName[e], name); firstName[e] != name {
			header.Typeflag, header.Linkname, header.Size = tar.TypeLink, firstName[e], 0
		} else if e.Typeflag == tar.TypeDir {
			header.Name += "/"
		}
		if err := archive.WriteHeader(header); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		if _, err := io.Copy(archive, io.NewSectionReader(f.File, e.offset, header.Size)); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return archive.Close()
}
