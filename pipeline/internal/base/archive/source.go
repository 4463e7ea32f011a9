package archive

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"time"
)

// walkSource leaves out git's own files, which differ in each clone and may hold a login.
func walkSource(dir string, visit func(node) error) error {
	return walk(dir, func(n node) error {
		if n.info.Name() == ".git" {
			return fs.SkipDir
		}
		return visit(n)
	})
}

// DigestDir returns a sha256 over the names, contents, link targets and
// owner's exec bits below dir. Times, owners, the umask and .git do not count.
func DigestDir(dir string) (string, error) {
	hash := sha256.New()
	err := walkSource(dir, func(n node) error {
		kind, size := "file", n.info.Size()
		switch {
		case n.info.IsDir():
			kind, size = "dir", 0
		case n.link != "":
			kind, size = "link", 0
		case n.info.Mode()&0o100 != 0:
			kind = "program"
		}
		fmt.Fprintf(hash, "%s\x00%d\x00", strings.Join([]string{kind, n.name, n.link}, "\x00"), size)
		return n.copyTo(hash)
	})
	if err != nil {
		return "", err
	}
	return hex.EncodeToString(hash.Sum(nil)), nil
}

// CopyDir copies into an empty directory what DigestDir covers. Files keep their times, which make reads.
func CopyDir(from, to string) error {
	target, err := os.OpenRoot(to)
	if err != nil {
		return err
	}
	defer target.Close()
	return walkSource(from, func(n node) error {
		mode := fs.FileMode(0o644)
		if n.info.Mode()&0o100 != 0 {
			mode = 0o755
		}
		switch {
		case n.link != "":
			return target.Symlink(n.link, n.name)
		case n.info.IsDir():
			return errors.Join(target.Mkdir(n.name, mode), target.Chmod(n.name, mode))
		}
		file, err := target.Create(n.name)
		if err != nil {
			return err
		}
		return errors.Join(n.copyTo(file), file.Chmod(mode), file.Close(), target.Chtimes(n.name, time.Time{}, n.info.ModTime()))
	})
}
