package rpm

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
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
	// maxPath is the kernel's PATH_MAX.
	maxPath = 4096
)

var (
	cpioTypes = map[model.FileKind]uint32{
		model.Regular: cpio.S_ISREG, model.Config: cpio.S_ISREG, model.Symlink: cpio.S_ISLNK, model.Dir: cpio.S_ISDIR,
	}
	cpioKinds = map[uint32]model.FileKind{cpio.S_ISREG: model.Regular, cpio.S_ISLNK: model.Symlink, cpio.S_ISDIR: model.Dir}
)

var errDamagedPayload = errors.New("the rpm's payload is damaged")

// storedSize returns a member's size as rpm counts it: a link holds its target.
func storedSize(m payload.Member) int64 {
	if m.Kind == model.Symlink {
		return int64(len(m.Target))
	}
	return m.Size
}

// writeCPIO writes the members in cpio's "newc" format. It returns their digests.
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

// A cpioEntry is the header of one file in the payload.
type cpioEntry struct {
	name              string
	mode, links, size uint32
}

// readCPIOEntry reads up to a file's content. The reader in rpmutils believes the length of a name, so it panics
// at 0 and allocates gigabytes.
func readCPIOEntry(stream io.Reader) (cpioEntry, error) {
	const magic, fields = "070701", 13
	var header [len(magic) + 8*fields]byte
	if _, err := io.ReadFull(stream, header[:]); err != nil {
		return cpioEntry{}, err
	}
	numbers, err := hex.DecodeString(string(header[len(magic):]))
	if err != nil || string(header[:len(magic)]) != magic {
		return cpioEntry{}, errDamagedPayload
	}
	field := func(i int) uint32 { return binary.BigEndian.Uint32(numbers[4*i:]) }
	length := int(field(11)) // With the zero that ends it.
	if length < 1 || length > maxPath {
		return cpioEntry{}, errDamagedPayload
	}
	name := make([]byte, length+(-(len(header)+length)&3))
	_, err = io.ReadFull(stream, name)
	return cpioEntry{name: string(name[:length-1]), mode: field(1), links: field(4), size: field(6)}, err
}

func visitCPIO(stream io.Reader, visit model.Visitor) error {
	for {
		entry, err := readCPIOEntry(stream)
		if err != nil || entry.name == cpio.TRAILER {
			return err
		}
		kind, ok := cpioKinds[entry.mode&^permissionBits]
		if !ok || kind == model.Regular && entry.links > 1 {
			return payload.UnsupportedFile(entry.name)
		}
		file := model.File{Path: entry.name, Kind: kind, Mode: model.FileMode(entry.mode)}
		content := &io.LimitedReader{R: stream, N: int64(entry.size)}
		if kind == model.Symlink {
			target, err := io.ReadAll(io.LimitReader(content, maxPath))
			if err != nil {
				return err
			}
			file.Target = string(target)
		}
		if err := visit(file, content); err != nil {
			return err
		}
		if _, err := io.CopyN(io.Discard, stream, content.N+int64(-entry.size&3)); err != nil {
			return err
		}
	}
}
