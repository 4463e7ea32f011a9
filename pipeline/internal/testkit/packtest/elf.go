package packtest

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
)

// An Object is a shared library, or with no Soname a program, as far as packaging looks at one.
type Object struct {
	Soname         string
	Needs, Exports []string
}

// String returns its ELF file, which is the same on every machine. It has no code.
func (o Object) String() string {
	text := []byte("\x00.dynstr\x00.dynsym\x00.dynamic\x00")
	name := func(word string) uint64 {
		text = append(text, word+"\x00"...)
		return uint64(len(text) - len(word) - 1)
	}
	symbols := []elf.Sym64{{}}
	for _, export := range o.Exports {
		symbols = append(symbols, elf.Sym64{Name: uint32(name(export)), Info: elf.ST_INFO(elf.STB_GLOBAL, elf.STT_FUNC), Shndx: 1})
	}
	var dynamic []elf.Dyn64
	for _, need := range o.Needs {
		dynamic = append(dynamic, elf.Dyn64{Tag: int64(elf.DT_NEEDED), Val: name(need)})
	}
	if o.Soname != "" {
		dynamic = append(dynamic, elf.Dyn64{Tag: int64(elf.DT_SONAME), Val: name(o.Soname)})
	}
	dynamic = append(dynamic, elf.Dyn64{})

	const headerSize, sectionSize, sections = 64, 64, 4
	const symbolsAt = headerSize + sections*sectionSize
	dynamicAt := uint64(symbolsAt + binary.Size(symbols))
	textAt := dynamicAt + uint64(binary.Size(dynamic))
	var out bytes.Buffer
	for _, part := range []any{
		elf.Header64{
			Ident: [elf.EI_NIDENT]byte{0x7f, 'E', 'L', 'F', byte(elf.ELFCLASS64), byte(elf.ELFDATA2LSB), byte(elf.EV_CURRENT)},
			Type:  uint16(elf.ET_DYN), Machine: uint16(elf.EM_X86_64), Version: uint32(elf.EV_CURRENT),
			Ehsize: headerSize, Shoff: headerSize, Shentsize: sectionSize, Shnum: sections, Shstrndx: 1,
		},
		[sections]elf.Section64{
			{},
			{Name: 1, Type: uint32(elf.SHT_STRTAB), Off: textAt, Size: uint64(len(text))},
			{Name: 9, Type: uint32(elf.SHT_DYNSYM), Off: symbolsAt, Size: dynamicAt - symbolsAt, Link: 1, Entsize: elf.Sym64Size},
			{Name: 17, Type: uint32(elf.SHT_DYNAMIC), Off: dynamicAt, Size: textAt - dynamicAt, Link: 1},
		},
		symbols, dynamic, text,
	} {
		if err := binary.Write(&out, binary.LittleEndian, part); err != nil {
			panic(err)
		}
	}
	return out.String()
}
