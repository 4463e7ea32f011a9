package relocate

import (
	"bytes"
	"crypto/sha1"
	"debug/elf"
	"encoding/binary"
	"slices"
)

// renewBuildID gives a linked file the id that GNU ld computes for its present contents,
// so that it equals a file which was linked with them. It leaves any other data alone.
func renewBuildID(data []byte) {
	const noteHeader = 16
	file, err := elf.NewFile(bytes.NewReader(data))
	if err != nil || file.Class != elf.ELFCLASS64 || file.Type == elf.ET_REL {
		return
	}
	var header elf.Header64
	size, err := binary.Decode(data, file.ByteOrder, &header)
	note := file.Section(".note.gnu.build-id")
	if err != nil || note == nil || note.FileSize != noteHeader+sha1.Size {
		return
	}
	whole := true
	// part returns a copy of some bytes of the file, with zeros at one range of those.
	part := func(offset, size uint64, zerosFrom, zerosTo int) []byte {
		if length := uint64(len(data)); offset > length || size > length-offset || size < uint64(zerosTo) {
			whole = false
			return nil
		}
		copied := slices.Clone(data[offset : offset+size])
		clear(copied[zerosFrom:zerosTo])
		return copied
	}

	// ld hashes the headers without their offsets, and each section but the id and the tables of names.
	sum := sha1.New()
	sum.Write(part(0, uint64(size), 32, 48))
	sum.Write(part(header.Phoff, uint64(header.Phnum)*uint64(header.Phentsize), 0, 0))
	for i, section := range file.Sections {
		sum.Write(part(header.Shoff+uint64(i)*uint64(header.Shentsize), uint64(header.Shentsize), 24, 32))
		switch {
		case section == note:
			sum.Write(part(section.Offset, section.FileSize, 0, noteHeader+sha1.Size))
		case section.Type != elf.SHT_NOBITS && !slices.Contains([]string{".symtab", ".strtab", ".shstrtab"}, section.Name):
			sum.Write(part(section.Offset, section.FileSize, 0, 0))
		}
	}
	if whole {
		copy(data[note.Offset+noteHeader:], sum.Sum(nil))
	}
}
