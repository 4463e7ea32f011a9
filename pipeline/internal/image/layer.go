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

const capabilities = "SCHILY.xattr.security.capability"

// A fileSystem is an index of a root's tar, or of a part of it.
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

// readFileSystem indexes a root as an image has it.
func readFileSystem(file *os.File) (*fileSystem, error) {
	files, err := indexTar(file)
	if err == nil {
		files.tidy()
	}
	return files, err
}

func indexTar(file *os.File) (*fileSystem, error) {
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
	delete(entries, "")
	return &fileSystem{file, entries}, nil
}

// tidy drops the volatile files, and adds the mount points.
func (f *fileSystem) tidy() {
	maps.DeleteFunc(f.entries, func(name string, e *entry) bool {
		// With no such file at all, systemd would ask for a password at the console on its first boot.
		if name == "etc/machine-id" && e.Size == 0 {
			return false
		}
		return volatileTrees.MatchString(name) || e.Typeflag != tar.TypeDir && volatileFiles.MatchString(name)
	})
	for name, mode := range mountPoints {
		f.entries[name] = &entry{Header: tar.Header{Typeflag: tar.TypeDir, Mode: mode}}
	}
}

func (f *fileSystem) isDir(name string) bool {
	return f.entries[name] != nil && f.entries[name].Typeflag == tar.TypeDir
}

func (f *fileSystem) content(e *entry) *io.SectionReader {
	return io.NewSectionReader(f.File, e.offset, e.Size)
}

// resolve returns the entry's name for a path that may lead through links to directories, as /lib/x does to usr/lib/x.
func (f *fileSystem) resolve(name string) string {
	const mostLinks = 40
	name = cleanName(name)
	for range mostLinks {
		dir := path.Dir(name)
		for dir != "." && f.entries[dir] == nil {
			dir = path.Dir(dir)
		}
		link := f.entries[dir]
		if link == nil || link.Typeflag != tar.TypeSymlink {
			break
		}
		target := link.Linkname
		if !path.IsAbs(target) {
			target = path.Join(path.Dir(dir), target)
		}
		name = cleanName(target + name[len(dir):])
	}
	return name
}

func (f *fileSystem) names() []string { return slices.Sorted(maps.Keys(f.entries)) }

// writeTo writes a tar that depends only on the files' names, contents, modes and owners.
func (f *fileSystem) writeTo(w io.Writer) error {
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
