package pkgfmt

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
)

// DebMagic is how a deb, like any ar archive, starts.
const DebMagic = "!<arch>\n"

const (
	arHeaderSize = 60
	arMaxSize    = 9_999_999_999
)

func writeDeb(out io.Writer, pkg Package, members []member, opt Options, spool *os.File) error {
	all := withParents(members)
	var md5sums []byte
	data := &countingWriter{Writer: spool}
	err := compress(data, opt.Compression, contentSize(all), func(w io.Writer) (err error) {
		// dpkg lists "/." first for every package.
		md5sums, err = writeTarStream(w, slices.Concat([]member{{File: File{Kind: Dir}}}, all), ".", opt.Time)
		return err
	})
	if err != nil {
		return err
	}
	control, err := debControl(pkg, all, md5sums, opt)
	if err != nil {
		return err
	}
	if _, err := io.WriteString(out, DebMagic); err != nil {
		return err
	}
	for _, part := range []struct {
		name    string
		content sizedReader
	}{
		{"debian-binary", strings.NewReader("2.0\n")},
		{"control.tar.gz", bytes.NewReader(control)},
		{"data.tar" + codecs[opt.Compression].Extension, io.NewSectionReader(spool, 0, data.size)},
	} {
		if err := writeArMember(out, part.name, part.content, opt.Time); err != nil {
			return err
		}
	}
	return nil
}

// debControl returns nfpm's control archive with the real sums and size.
func debControl(pkg Package, members []member, md5sums []byte, opt Options) ([]byte, error) {
	var configs []member
	var kibibytes int64
	for _, m := range members {
		kibibytes += max(1, (m.size+1023)/1024)
		if m.Kind == Config {
			configs = append(configs, m)
		}
	}
	empty, err := skeleton(pkg, configs, opt)
	if err != nil {
		return nil, err
	}
	stream, err := openDebPart(empty, "control.tar")
	if err != nil {
		return nil, err
	}
	defer stream.Close()

	var control bytes.Buffer
	zipped := gzip.NewWriter(&control)
	in, out := tar.NewReader(stream), tar.NewWriter(zipped)
	for {
		header, err := in.Next()
		if errors.Is(err, io.EOF) {
			err = errors.Join(out.Close(), zipped.Close())
			return control.Bytes(), err
		} else if err != nil {
			return nil, err
		}
		content, err := io.ReadAll(in)
		if err != nil {
			return nil, err
		}
		switch header.Name {
		case "./md5sums":
			content = md5sums
		case "./control":
			content = bytes.Replace(content, []byte("\nInstalled-Size: 0\n"), fmt.Appendf(nil, "\nInstalled-Size: %d\n", kibibytes), 1)
		}
		header.Size = int64(len(content))
		if err := out.WriteHeader(header); err != nil {
			return nil, err
		}
		if _, err := out.Write(content); err != nil {
			return nil, err
		}
	}
}

type sizedReader interface {
	io.Reader
	Size() int64
}

func writeArMember(out io.Writer, name string, content sizedReader, date time.Time) error {
	if content.Size() > arMaxSize {
		return errors.New("a deb holds less than 10 GB; split the package")
	}
	header := fmt.Sprintf("%-16s%-12d0     0     100644  %-10d`\n", name, date.Unix(), content.Size())
	padding := "\n"[:content.Size()%2]
	_, err := io.Copy(out, io.MultiReader(strings.NewReader(header), content, strings.NewReader(padding)))
	return err
}

// ReadDebMember reads the header of the next member of a deb's ar archive.
func ReadDebMember(archive io.Reader) (name string, size int64, err error) {
	var header [arHeaderSize]byte
	if _, err := io.ReadFull(archive, header[:]); err != nil {
		return "", 0, err
	}
	size, err = strconv.ParseInt(strings.TrimSpace(string(header[48:58])), 10, 64)
	if err != nil || size < 0 || string(header[58:]) != "`\n" {
		return "", 0, errors.New("the deb's archive is damaged")
	}
	return strings.TrimRight(string(header[:16]), " /"), size, nil
}

// openDebPart returns a deb's control.tar or data.tar, decompressed.
func openDebPart(deb io.Reader, part string) (io.ReadCloser, error) {
	skip := int64(len(DebMagic))
	for {
		if _, err := io.CopyN(io.Discard, deb, skip); err != nil {
			return nil, fmt.Errorf("looking for %s: %w", part, err)
		}
		name, size, err := ReadDebMember(deb)
		if err != nil {
			return nil, fmt.Errorf("looking for %s: %w", part, err)
		}
		if extension, found := strings.CutPrefix(name, part); found {
			for _, codec := range codecs {
				if codec.Extension == extension {
					return codec.NewReader(io.LimitReader(deb, size))
				}
			}
			return nil, fmt.Errorf("member %q is not compressed with gzip, xz or zstd", name)
		}
		skip = size + size%2
	}
}
