package pkgfmt

import (
	"bufio"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"strings"
	"time"

	"gdrstack/pipeline/internal/base/disk"
	"gdrstack/pipeline/internal/pkgfmt/deb"
	"gdrstack/pipeline/internal/pkgfmt/payload"
	"gdrstack/pipeline/internal/pkgfmt/rpm"
)

// Written describes a finished file.
type Written struct {
	Path   string
	SHA256 string
	Size   int64
}

// A writer names and writes the files of one format.
type writer struct {
	fileName func(Package) string
	write    func(out io.Writer, pkg Package, opt Options, spool *os.File) error
}

var writers = map[Format]writer{Deb: {deb.FileName, deb.Write}, RPM: {rpm.FileName, rpm.Write}}

// Write writes the package into dir, whole or not at all. Its bytes depend on
// pkg and opt alone. Concurrent calls share one memory budget.
func Write(pkg Package, opt Options, dir string) (Written, error) {
	if err := Validate(pkg, opt.Format); err != nil {
		return Written{}, err
	}
	name := writers[opt.Format].fileName(pkg)
	written, err := write(withDefaults(pkg), opt, filepath.Join(dir, name))
	if err != nil {
		return Written{}, fmt.Errorf("packing %s: %w", name, err)
	}
	return written, nil
}

func write(pkg Package, opt Options, path string) (Written, error) {
	opt, err := normalized(opt)
	if err != nil {
		return Written{}, err
	}
	pkg.Files = AllFiles(pkg, opt)
	return writeFile(path, func(out io.Writer) error {
		// The metadata comes first but holds the payload's digests, so the payload
		// waits beside the output. The temporary directory may be in memory.
		spool, err := os.CreateTemp(filepath.Dir(path), ".payload-*")
		if err != nil {
			return err
		}
		defer spool.Close()
		if err := os.Remove(spool.Name()); err != nil {
			return err
		}
		return writers[opt.Format].write(out, pkg, opt, spool)
	})
}

// withDefaults trims the package's texts, and fills in those that a format requires.
func withDefaults(pkg Package) Package {
	pkg.Summary = cmp.Or(strings.TrimSpace(pkg.Summary), pkg.Name)
	pkg.Description = strings.TrimSpace(pkg.Description)
	pkg.License = cmp.Or(strings.TrimSpace(pkg.License), "Unspecified")
	pkg.Homepage = strings.TrimSpace(pkg.Homepage)
	pkg.Maintainer = cmp.Or(strings.TrimSpace(pkg.Maintainer), "Unspecified <root@localhost>")
	return pkg
}

func normalized(opt Options) (Options, error) {
	opt.Compression = cmp.Or(opt.Compression, "gzip")
	if _, ok := payload.Codecs[opt.Compression]; !ok {
		return opt, fmt.Errorf("unknown compression %q; use gzip, xz or zstd", opt.Compression)
	}
	seconds := opt.Time.Unix()
	if seconds <= 0 || seconds > math.MaxUint32 {
		return opt, errors.New("the package's time must be set, to a date between 1970 and 2106")
	}
	opt.Time = time.Unix(seconds, 0).UTC()
	return opt, nil
}

// writeFile writes a file whole or not at all, and describes it.
func writeFile(path string, fill func(io.Writer) error) (Written, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return Written{}, err
	}
	digest := sha256.New()
	var counted payload.Counter
	err := disk.Replace(path, filepath.Dir(path), func(file *os.File) error {
		counted.Writer = io.MultiWriter(file, digest)
		out := bufio.NewWriterSize(&counted, 64<<10)
		if err := fill(out); err != nil {
			return err
		}
		return errors.Join(out.Flush(), file.Sync())
	})
	if err != nil {
		return Written{}, err
	}
	return Written{Path: path, SHA256: hex.EncodeToString(digest.Sum(nil)), Size: counted.Size}, nil
}
