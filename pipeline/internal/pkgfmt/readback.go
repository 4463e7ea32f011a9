package pkgfmt

import (
	"archive/tar"
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"

	"github.com/sassoftware/go-rpmutils/cpio"

	"gdrstack/pipeline/internal/pkgfmt/rpmhead"
)

// maxLinkTarget is the kernel's PATH_MAX.
const maxLinkTarget = 4096

type visitor = func(file File, content io.Reader) error

// ReadBack calls visit for each path in the payload of a deb or an rpm that
// Write made. A Config file appears as Regular, and a deb also lists every
// parent directory. Hard links and devices, which Write never packs, are errors.
func ReadBack(packagePath string, visit func(file File, content io.Reader) error) error {
	file, err := os.Open(packagePath)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := readPayload(file, visit); err != nil {
		return fmt.Errorf("reading %s: %w", packagePath, err)
	}
	return nil
}

// Extract unpacks the files of a deb or an rpm below dir, and never outside
// it. It keeps permissions, but no setuid, setgid or sticky bit.
func Extract(packagePath, dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	return ReadBack(packagePath, func(file File, content io.Reader) error {
		name := file.Path[1:]
		if file.Kind == Dir {
			return errors.Join(root.MkdirAll(name, 0o755), root.Chmod(name, file.Mode.Perm()|0o700))
		}
		if err := root.MkdirAll(path.Dir(name), 0o755); err != nil {
			return err
		}
		if err := root.Remove(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if file.Kind == Symlink {
			return root.Symlink(file.Target, name)
		}
		out, err := root.Create(name)
		if err != nil {
			return err
		}
		_, err = io.Copy(out, content)
		return errors.Join(err, out.Chmod(file.Mode.Perm()), out.Close())
	})
}

func readPayload(raw io.Reader, visit visitor) error {
	in := bufio.NewReader(raw)
	magic, _ := in.Peek(len(DebMagic))
	var stream io.ReadCloser
	var err error
	readArchive := readTar
	switch {
	case string(magic) == DebMagic:
		stream, err = openDebPart(in, "data.tar")
	case strings.HasPrefix(string(magic), rpmhead.Magic):
		stream, err = openRPMPayload(in)
		readArchive = readCPIO
	default:
		err = errors.New("it is neither a deb nor an rpm")
	}
	if err != nil {
		return err
	}
	defer stream.Close()
	err = readArchive(stream, func(file File, content io.Reader) error {
		name := path.Clean(strings.TrimLeft(file.Path, "/"))
		if name == ".." || strings.HasPrefix(name, "../") {
			return fmt.Errorf("%q leads out of the package", file.Path)
		}
		if name == "." {
			return nil
		}
		file.Path = "/" + name
		return visit(file, content)
	})
	if err != nil {
		return err
	}
	// The stream's checksum comes after the archive's end.
	_, err = io.Copy(io.Discard, stream)
	return err
}

func openRPMPayload(in io.Reader) (io.ReadCloser, error) {
	head, err := rpmhead.Read(in)
	if err != nil {
		return nil, fmt.Errorf("reading its headers: %w", err)
	}
	name := head.Main.Text(rpmhead.TagPayloadCompressor)
	codec, ok := codecs[name]
	if !ok {
		return nil, fmt.Errorf("its compression, %q, is not gzip, xz or zstd", name)
	}
	return codec.NewReader(in)
}

func readTar(stream io.Reader, visit visitor) error {
	archive := tar.NewReader(stream)
	kinds := map[byte]FileKind{tar.TypeReg: Regular, tar.TypeDir: Dir, tar.TypeSymlink: Symlink}
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		kind, ok := kinds[header.Typeflag]
		if !ok {
			return errUnsupported(header.Name)
		}
		file := File{Path: header.Name, Kind: kind, Mode: fileMode(uint32(header.Mode)), Target: header.Linkname}
		if err := visit(file, archive); err != nil {
			return err
		}
	}
}

func readCPIO(stream io.Reader, visit visitor) error {
	archive := cpio.NewReader(stream)
	kinds := map[uint32]FileKind{cpioTypes[Regular]: Regular, cpioTypes[Dir]: Dir, cpioTypes[Symlink]: Symlink}
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		mode := uint32(header.Mode())
		kind, ok := kinds[mode&^0o7777]
		if !ok || kind == Regular && header.Nlink() > 1 {
			return errUnsupported(header.Filename())
		}
		file := File{Path: header.Filename(), Kind: kind, Mode: fileMode(mode)}
		if kind == Symlink {
			target, err := io.ReadAll(io.LimitReader(archive, maxLinkTarget))
			if err != nil {
				return err
			}
			file.Target = string(target)
		}
		if err := visit(file, archive); err != nil {
			return err
		}
	}
}

func errUnsupported(name string) error {
	return fmt.Errorf("%q is a hard link or a special file; unpack this package with dpkg-deb or rpm2cpio", name)
}

func fileMode(bits uint32) fs.FileMode {
	mode := fs.FileMode(bits).Perm()
	for flag, bit := range specialBits {
		if bits&bit != 0 {
			mode |= flag
		}
	}
	return mode
}
