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
	"time"

	"gdrstack/pipeline/internal/base/disk"
	"gdrstack/pipeline/internal/pkgfmt/pkgver"
)

// Options say how a package is written.
type Options struct {
	Format Format
	// Compression is gzip (the default), xz or zstd.
	Compression string
	// Time dates the package and every file in it.
	Time time.Time
	// SignRPM returns a binary detached OpenPGP signature, made with an RSA
	// key, of what it reads. Without it an rpm is unsigned.
	SignRPM func(io.Reader) ([]byte, error)
}

// Written describes a finished file.
type Written struct {
	Path   string
	SHA256 string
	Size   int64
}

// ArchName returns a Package's architecture as the format spells it.
func ArchName(arch string, format Format) string {
	switch {
	case format != RPM:
		return arch
	case arch == ArchAll:
		return "noarch"
	}
	return pkgver.Machines[arch]
}

// fileName returns the name that Write gives the package's file.
func fileName(pkg Package, format Format) string {
	if format == RPM {
		return fmt.Sprintf("%s-%s-%s.%s.rpm", pkg.Name, pkg.Version, pkg.Release, ArchName(pkg.Arch, RPM))
	}
	return fmt.Sprintf("%s_%s-%s_%s.deb", pkg.Name, pkg.Version, pkg.Release, pkg.Arch)
}

// Write writes the package into dir, whole or not at all. Its bytes depend on
// pkg and opt alone. Concurrent calls share one memory budget.
func Write(pkg Package, opt Options, dir string) (Written, error) {
	if err := Validate(pkg, opt.Format); err != nil {
		return Written{}, err
	}
	written, err := write(pkg, opt, dir)
	if err != nil {
		return Written{}, fmt.Errorf("packing %s: %w", fileName(pkg, opt.Format), err)
	}
	return written, nil
}

func write(pkg Package, opt Options, dir string) (Written, error) {
	opt, err := opt.normalized()
	if err != nil {
		return Written{}, err
	}
	members, err := newMembers(pkg.Files)
	if err != nil {
		return Written{}, err
	}
	return writeAtomically(filepath.Join(dir, fileName(pkg, opt.Format)), func(out io.Writer) error {
		// The metadata comes first but holds the payload's digests, so the
		// payload waits here. The temporary directory may be in memory.
		spool, err := os.CreateTemp(dir, ".payload-*")
		if err != nil {
			return err
		}
		defer spool.Close()
		if err := os.Remove(spool.Name()); err != nil {
			return err
		}
		if opt.Format == RPM {
			return writeRPM(out, pkg, members, opt, spool)
		}
		return writeDeb(out, pkg, members, opt, spool)
	})
}

func (opt Options) normalized() (Options, error) {
	opt.Compression = cmp.Or(opt.Compression, "gzip")
	if _, ok := codecs[opt.Compression]; !ok {
		return opt, fmt.Errorf("unknown compression %q; use gzip, xz or zstd", opt.Compression)
	}
	seconds := opt.Time.Unix()
	if seconds <= 0 || seconds > math.MaxUint32 {
		return opt, errors.New("the package's time must be set, to a date between 1970 and 2106")
	}
	opt.Time = time.Unix(seconds, 0).UTC()
	return opt, nil
}

func writeAtomically(path string, fill func(io.Writer) error) (Written, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return Written{}, err
	}
	digest := sha256.New()
	var counted countingWriter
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
	return Written{Path: path, SHA256: hex.EncodeToString(digest.Sum(nil)), Size: counted.size}, nil
}

type countingWriter struct {
	io.Writer
	size int64
}

func (w *countingWriter) Write(data []byte) (int, error) {
	n, err := w.Writer.Write(data)
	w.size += int64(n)
	return n, err
}
