package archive

import (
	"archive/tar"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"
	"time"
)

// Skip reports whether to leave out a name below a directory, with all that it holds.
type Skip func(name string) bool

// DigestDir returns a sha256 over the names, contents, link targets and
// owner's exec bits below dir. Times, owners and the umask do not count.
func DigestDir(dir string, skip Skip) (string, error) {
	hash := sha256.New()
	err := walk(dir, skip, func(e entry) error {
		kind, size := "file", e.info.Size()
		switch {
		case e.info.IsDir():
			kind, size = "dir", 0
		case e.link != "":
			kind, size = "link", 0
		case e.info.Mode()&0o100 != 0:
			kind = "program"
		}
		fmt.Fprintf(hash, "%s\x00%d\x00", strings.Join([]string{kind, e.name, e.link}, "\x00"), size)
		return e.copyTo(hash)
	})
	if err != nil {
		return "", err
	}
	return hex.EncodeToString(hash.Sum(nil)), nil
}

// CopyDir copies into an empty directory what DigestDir covers, and nothing
// else: all get one time, so that equal digests give make the same work.
func CopyDir(from, to string, skip Skip, mtime time.Time) error {
	return extractInto(to, Options{}, func(x *extractor) error {
		x.dirs["."] = &tar.Header{Mode: 0o755, ModTime: mtime}
		return walk(from, skip, func(e entry) error {
			header := &tar.Header{Typeflag: tar.TypeReg, Name: e.name, Mode: 0o644, ModTime: mtime}
			if e.info.IsDir() || e.info.Mode()&0o100 != 0 {
				header.Mode = 0o755
			}
			switch {
			case e.link != "":
				header.Typeflag, header.Linkname = tar.TypeSymlink, e.link
				return x.entry(header, nil, x.strip)
			case e.info.IsDir():
				header.Typeflag = tar.TypeDir
				return x.entry(header, nil, x.strip)
			}
			content, err := e.root.Open(e.name)
			if err != nil {
				return err
			}
			defer content.Close()
			return x.entry(header, content, x.strip)
		})
	})
}
