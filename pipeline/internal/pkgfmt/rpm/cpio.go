package rpm

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"math"
	"time"

	"github.com/sassoftware/go-rpmutils/cpio"

	"gdrstack/pipeline/internal/pkgfmt/model"
	"gdrstack/pipeline/internal/pkgfmt/payload"
)

const (
	permissionBits = 0o7777
	// maxLinkTarget is the kernel's PATH_MAX.
	maxLinkTarget = 4096
)

var (
	cpioTypes = map[model.FileKind]uint32{
		model.Regular: cpio.S_ISREG, model.Config: cpio.S_ISREG, model.Symlink: cpio.S_ISLNK, model.Dir: cpio.S_ISDIR,
	}
	cpioKinds = map[uint32]model.FileKind{cpio.S_ISREG: model.Regular, cpio.S_ISLNK: model.Symlink, cpio.S_ISDIR: model.Dir}
)

// storedSize returns a member's size as rpm counts it: a link holds its target.
func storedSize(m payload.Member) int64 {
	if m.Kind == model.Symlink {
		return int64(len(m.Target))
	}
	return m.Size
}

// writeCPIO writes the members in cpio's "newc" format, which rpmutils can only read. It returns their digests.
func writeCPIO(out *payload.Counter, members []payload.Member, date time.Time) ([]string, error) {
	// begin starts an entry. Names and contents are aligned to four bytes.
	begin := func(name string, inode int, mode uint32, size int64) error {
		entry := fmt.Appendf(nil, "070701%08x%08x%016x%08x%08x%08x%032x%08x%08x%s\x00",
			inode, mode, 0, 1, date.Unix(), size, 0, len(name)+1, 0, name)
		_, err := out.Write(append(make([]byte, -out.Size&3), padded(entry, 4)...))
		return err
	}
	digests := make([]string, len(members))
	for i, m := range members {
		if m.Size >= math.MaxUint32 {
			return nil, fmt.Errorf("%s is 4 GiB or more, too large for one file of an rpm", m.Path)
		}
		err := begin("."+m.Path, i+1, cpioTypes[m.Kind]|m.Permissions(), storedSize(m))
		if err == nil && m.Kind == model.Symlink {
			_, err = io.WriteString(out, m.Target)
		} else if err == nil && m.HasContent() {
			digests[i], err = m.CopyTo(out, sha256.New())
		}
		if err != nil {
			return nil, err
		}
	}
	return digests, begin("TRAILER!!!", 0, 0, 0)
}

func visitCPIO(stream io.Reader, visit model.Visitor) error {
	archive := cpio.NewReader(stream)
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		mode := uint32(header.Mode())
		kind, ok := cpioKinds[mode&^permissionBits]
		if !ok || kind == model.Regular && header.Nlink() > 1 {
			return payload.UnsupportedFile(header.Filename())
		}
		file := model.File{Path: header.Filename(), Kind: kind, Mode: model.FileMode(mode)}
		if kind == model.Symlink {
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
