package transfer

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"syscall"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/base/disk"
)

// The names inside a directory or a bundle. They are unlike any other
// program's, since an export removes the objects that it no longer needs.
const (
	headName    = "gdrstack-cache.json"
	objectsName = "gdrstack-objects"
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
	objectsRoot, err := root.OpenRoot(objectsName)
	if err != nil {
		return 0, err
	}
	defer objectsRoot.Close()

	needed := map[string]bool{}
	for _, o := range append([]object{index}, objects...) {
		needed[o.sum] = true
		if readObject(ctx, directorySource{root: root}, o.sum, drain) == nil {
			continue
		}
		if err := disk.ReplaceIn(objectsRoot, o.sum, func(file *os.File) error { return o.copyTo(ctx, file) }); err != nil {
			return 0, err
		}
		moved += o.size
	}
	err = disk.ReplaceIn(root, headName, func(file *os.File) error {
		_, err := file.Write(encodeHead(index.sum))
		return err
	})
	if err != nil {
		return 0, err
	}
	return moved, removeUnneeded(objectsRoot, needed)
}

func drain(r io.Reader) error {
	_, err := io.Copy(io.Discard, r)
	return err
}

// objectFile matches an object's name, and that of a temporary file which a killed export left.
var objectFile = regexp.MustCompile(`^([0-9a-f]{64}(\..*)?|\.[0-9a-f]{64}\d+)$`)

func removeUnneeded(objects *os.Root, needed map[string]bool) error {
	entries, err := fs.ReadDir(objects.FS(), ".")
	for _, entry := range entries {
		if objectFile.MatchString(entry.Name()) && !needed[entry.Name()] {
			err = errors.Join(err, objects.Remove(entry.Name()))
		}
	}
	return err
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
