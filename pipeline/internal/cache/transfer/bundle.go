package transfer

import (
	"archive/tar"
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"sync/atomic"
	"time"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/base/disk"
)

// A bundle is a tar of what a directory would hold. Its last member has the
// sha256 of every byte before that member, headers and padding included.
type bundle string

const (
	sumName = "bundle.sha256"
	// trailerSize is that member's header and block, and the tar's two end blocks.
	trailerSize = 4 * 512
)

func bundleHeader(name string, size int64) *tar.Header {
	return &tar.Header{Typeflag: tar.TypeReg, Name: name, Size: size, Mode: 0o644, ModTime: time.Unix(0, 0)}
}

func writeMember(writer *tar.Writer, name string, content []byte) error {
	if err := writer.WriteHeader(bundleHeader(name, int64(len(content)))); err != nil {
		return err
	}
	_, err := writer.Write(content)
	return err
}

func writeTrailer(w io.Writer, sum []byte) error {
	writer := tar.NewWriter(w)
	return errors.Join(writeMember(writer, sumName, fmt.Appendf(nil, "%x\n", sum)), writer.Close())
}

// startsLikeBundle tells a damaged bundle from another file.
func startsLikeBundle(file *os.File) bool {
	start := make([]byte, len(headName))
	_, err := file.ReadAt(start, 0)
	return err == nil && string(start) == headName
}

func (b bundle) write(ctx context.Context, index object, objects []object) (int64, error) {
	if old, err := os.Open(string(b)); err == nil {
		info, err := old.Stat()
		replaceable := err == nil && info.Mode().IsRegular() && (info.Size() == 0 || startsLikeBundle(old))
		old.Close()
		if !replaceable {
			return 0, diag.Usage("it exists and is not a bundle").WithFix("remove it, or choose another name")
		}
	}
	dir := filepath.Dir(string(b))
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return 0, err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return 0, err
	}
	defer root.Close()
	var moved atomic.Int64
	err = disk.ReplaceIn(root, filepath.Base(string(b)), func(file *os.File) error {
		buffered := bufio.NewWriterSize(io.MultiWriter(file, counter{&moved}), 1<<16)
		return errors.Join(writeBundle(ctx, buffered, index, objects), buffered.Flush())
	})
	return moved.Load(), err
}

func writeBundle(ctx context.Context, w io.Writer, index object, objects []object) error {
	hash := sha256.New()
	writer := tar.NewWriter(io.MultiWriter(w, hash))
	if err := writeMember(writer, headName, encodeHead(index.sum)); err != nil {
		return err
	}
	for _, o := range append([]object{index}, objects...) {
		if err := writer.WriteHeader(bundleHeader(path.Join(objectsName, o.sum), o.size)); err != nil {
			return err
		}
		if err := o.copyTo(ctx, writer); err != nil {
			return err
		}
	}
	if err := writer.Flush(); err != nil {
		return err
	}
	return writeTrailer(w, hash.Sum(nil))
}

func (b bundle) read(ctx context.Context) (indexSum string, from source, err error) {
	file, err := os.Open(string(b))
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil, diag.Usage("there is no such file").WithFix("name a bundle that gdrstack cache export wrote")
	} else if err != nil {
		return "", nil, err
	}
	opened := &bundleSource{File: file, members: map[string]extent{}}
	if err = opened.check(ctx); err == nil {
		err = opened.list()
	}
	if err == nil {
		indexSum, err = readHead(opened.section(opened.members[headName]))
	}
	if err != nil {
		file.Close()
		return "", nil, err
	}
	return indexSum, opened, nil
}

type extent struct{ offset, size int64 }

type bundleSource struct {
	*os.File
	members map[string]extent
}

func (s *bundleSource) section(e extent) io.Reader {
	return io.NewSectionReader(s.File, e.offset, e.size)
}

// check reads the whole bundle, so that nothing is taken from a damaged one.
func (s *bundleSource) check(ctx context.Context) error {
	info, err := s.Stat()
	if err != nil {
		return err
	}
	if bodySize := info.Size() - trailerSize; bodySize > 0 && info.Mode().IsRegular() {
		hash := sha256.New()
		if _, err := io.Copy(hash, disk.CancelReader(ctx, s.section(extent{0, bodySize}))); err != nil {
			return err
		}
		var expected bytes.Buffer
		actual, err := io.ReadAll(s.section(extent{bodySize, trailerSize}))
		if err := errors.Join(err, writeTrailer(&expected, hash.Sum(nil))); err != nil || bytes.Equal(actual, expected.Bytes()) {
			return err
		}
	}
	if !startsLikeBundle(s.File) {
		return fmt.Errorf("it is %w, or not a bundle", ErrDamaged)
	}
	return fmt.Errorf("it is %w or cut short: its content does not match its checksum", ErrDamaged)
}

func (s *bundleSource) list() error {
	reader := tar.NewReader(s.File)
	for {
		header, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("it is %w: %w", ErrDamaged, err)
		}
		offset, err := s.Seek(0, io.SeekCurrent)
		if err != nil {
			return err
		}
		s.members[header.Name] = extent{offset, header.Size}
	}
}

func (s *bundleSource) open(_ context.Context, sum string) (io.ReadCloser, error) {
	member, found := s.members[path.Join(objectsName, sum)]
	if !found {
		return nil, missingObject(sum)
	}
	return io.NopCloser(s.section(member)), nil
}
