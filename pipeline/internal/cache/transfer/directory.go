package transfer

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/base/disk"
	"gdrstack/pipeline/internal/cache"
)

// The names inside a directory or a bundle. They are unlike any other
// program's, since an export removes the objects that it no longer needs.
const (
	headName      = "gdrstack-cache.json"
	objectsName   = "gdrstack-objects"
	partialSuffix = ".partial"
)

// A head points at the index. It is written last.
type head struct {
	Format int    `json:"format"`
	Index  string `json:"index"`
}

func encodeHead(indexSum string) []byte {
	text, _ := json.Marshal(head{format, indexSum})
	return append(text, '\n')
}

func readHead(r io.Reader) (indexSum string, err error) {
	data, err := io.ReadAll(io.LimitReader(r, 1<<20))
	if err != nil {
		return "", err
	}
	var found head
	err = decode(data, &found)
	return found.Index, err
}

type directory string

// lock keeps an export from removing objects under another export or an import.
func (d directory) lock(ctx context.Context, how int) (io.Closer, error) {
	objects, err := os.Open(filepath.Join(string(d), objectsName))
	if err != nil {
		return io.NopCloser(nil), ctx.Err() // Reading an object will tell what is wrong.
	}
	// Some network file systems have no such locks; sums still guard what is read.
	_ = disk.Lock(ctx, objects, how, 0, nil)
	if ctx.Err() != nil {
		objects.Close()
	}
	return objects, ctx.Err()
}

func (d directory) write(ctx context.Context, index object, objects []object) (moved int64, err error) {
	if _, from, err := d.read(ctx); err == nil {
		from.Close()
	} else if diag.IsInput(err) {
		return 0, err
	}
	objectsDir := filepath.Join(string(d), objectsName)
	if err := os.MkdirAll(objectsDir, 0o755); err != nil {
		return 0, err
	}
	lock, err := d.lock(ctx, syscall.LOCK_EX)
	if err != nil {
		return 0, err
	}
	defer lock.Close()
	root, err := os.OpenRoot(string(d))
	if err != nil {
		return 0, err
	}
	defer root.Close()

	needed := map[string]bool{}
	for _, o := range append([]object{index}, objects...) {
		needed[o.sum] = true
		if readObject(ctx, directorySource{root: root}, o.sum, drain) == nil {
			continue
		}
		if err := replaceFile(root, path.Join(objectsName, o.sum), func(w io.Writer) error { return o.copyTo(ctx, w) }); err != nil {
			return 0, err
		}
		moved += o.size
	}
	err = replaceFile(root, headName, func(w io.Writer) error {
		_, err := w.Write(encodeHead(index.sum))
		return err
	})
	if err != nil {
		return 0, err
	}
	return moved, removeUnneeded(root, needed)
}

func drain(r io.Reader) error {
	_, err := io.Copy(io.Discard, r)
	return err
}

func removeUnneeded(root *os.Root, needed map[string]bool) error {
	entries, err := fs.ReadDir(root.FS(), objectsName)
	for _, entry := range entries {
		if sum, _, _ := strings.Cut(entry.Name(), "."); cache.IsSum(sum) && !needed[entry.Name()] {
			err = errors.Join(err, root.Remove(path.Join(objectsName, entry.Name())))
		}
	}
	return err
}

// replaceFile writes beside name and renames, so that a reader sees the old file or the new.
func replaceFile(root *os.Root, name string, write func(io.Writer) error) error {
	partial := fmt.Sprintf("%s.%s%s", name, rand.Text()[:8], partialSuffix)
	file, err := root.OpenFile(partial, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	defer func() { _ = root.Remove(partial) }()
	if err := errors.Join(write(file), file.Sync(), file.Close()); err != nil {
		return err
	}
	return root.Rename(partial, name)
}

func (d directory) read(ctx context.Context) (indexSum string, from source, err error) {
	info, err := os.Stat(string(d))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return "", nil, errAbsent
	case err == nil && !info.IsDir():
		return "", nil, diag.Usage("it is not a directory").WithFix("if it is a bundle, give it a name that ends in .tar")
	}
	root, err := os.OpenRoot(string(d))
	if err != nil {
		return "", nil, err
	}
	lock, err := d.lock(ctx, syscall.LOCK_SH)
	from = directorySource{root, lock}
	if err == nil {
		indexSum, err = readHeadFile(root)
	}
	if err != nil {
		from.Close()
		return "", nil, err
	}
	return indexSum, from, nil
}

func readHeadFile(root *os.Root) (indexSum string, err error) {
	file, err := root.Open(headName)
	if errors.Is(err, fs.ErrNotExist) {
		return "", errAbsent
	} else if err != nil {
		return "", err
	}
	defer file.Close()
	return readHead(file)
}

type directorySource struct {
	root *os.Root
	lock io.Closer
}

func (s directorySource) open(_ context.Context, sum string) (io.ReadCloser, error) {
	file, err := s.root.Open(path.Join(objectsName, sum))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, missingObject(sum)
	}
	return file, err
}

func (s directorySource) Close() error { return errors.Join(s.lock.Close(), s.root.Close()) }

func missingObject(sum string) error {
	return fmt.Errorf("it is %w: the object with sha256 %s is missing", ErrDamaged, sum)
}
